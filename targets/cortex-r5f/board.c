/* A Cortex-R5F in QEMU. The counter is the processor's cycle counter, which counts instructions under
 * `-icount shift=0`. */
#include "ko_board.h"

#define PMCR_ENABLE 1u
#define PMCNTENSET_CYCLES 0x80000000u

void ko_board_start(void)
{
    __asm__ volatile("mcr p15, 0, %0, c9, c12, 0" : : "r"(PMCR_ENABLE));
    __asm__ volatile("mcr p15, 0, %0, c9, c12, 1" : : "r"(PMCNTENSET_CYCLES));
}

uint32_t ko_board_ticks(void)
{
    uint32_t cycles;
    __asm__ volatile("mrc p15, 0, %0, c9, c13, 0" : "=r"(cycles));
    return cycles;
}
