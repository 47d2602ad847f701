/* Arm's MPS2 board with the AN505 image. The processor starts in the secure state, so it uses the timer's secure
 * address. The timer runs at 20 MHz, which is 2.56 ticks for each instruction. */
#define TIMER 0x50000000u
#include "../cortex-m4f/board.c"
