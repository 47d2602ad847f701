/* QEMU's virt board. The counter is minstret, which is exact under `-icount shift=0`. */
#include "ko_board.h"

void ko_board_start(void)
{
}

uint32_t ko_board_ticks(void)
{
    uint32_t retired;
    __asm__ volatile("csrr %0, minstret" : "=r"(retired));
    return retired;
}
