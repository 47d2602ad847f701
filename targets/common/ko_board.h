/* All that the firmware asks of a target. */
#ifndef KO_BOARD_H
#define KO_BOARD_H

#include <stddef.h>
#include <stdint.h>

#define KO_REGISTER(address) (*(volatile uint32_t *)(address))

/* Starts the clocks, the counter and the transport. */
void ko_board_start(void);

/* A counter that runs upwards and wraps at 2^32. target.json says what it counts. Constant if there is none. */
uint32_t ko_board_ticks(void);

/* Waits for at least one byte from the host. Returns how many it stored. */
size_t ko_board_receive(uint8_t *bytes, size_t capacity);

void ko_board_send(const uint8_t *bytes, size_t count);

/* For a processor's reset code, once there is a stack and the FPU is on: sets up C's memory and runs main. */
void ko_start(void);

#endif
