/* Arm's MPS2 board as QEMU models it. The counter is its 25 MHz timer: under `-icount shift=7` an instruction takes
 * 128 ns, which is 3.2 ticks, so that rounding gives the exact number of instructions. */
#include "ko_board.h"

#ifndef TIMER
#define TIMER 0x40000000u
#endif
#define TIMER_CONTROL KO_REGISTER(TIMER)
#define TIMER_VALUE KO_REGISTER(TIMER + 4u)
#define TIMER_RELOAD KO_REGISTER(TIMER + 8u)
#define TIMER_ENABLE 1u

void ko_board_start(void)
{
    TIMER_RELOAD = UINT32_MAX;
    TIMER_VALUE = UINT32_MAX;
    TIMER_CONTROL = TIMER_ENABLE;
}

uint32_t ko_board_ticks(void)
{
    return ~TIMER_VALUE; /* it counts down */
}
