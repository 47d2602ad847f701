/* Included ahead of the observer's source in the build that times its phases. */
#ifndef KO_PHASE_H
#define KO_PHASE_H

void ko_enter_phase(unsigned phase);
#define KO_PHASE(phase) ko_enter_phase(phase)

#endif
