/* A PowerPC 440EP as QEMU's bamboo board starts it, with all memory mapped. The counter is the 400 MHz time base:
 * under `-icount shift=3` an instruction takes 8 ns, which is 3.2 ticks, so that rounding gives the exact number. */
#include "ko_board.h"

#define UART ((volatile uint8_t *)0xEF600300u) /* a 16550 */
enum { DATA = 0, FIFO_CONTROL = 2, LINE_STATUS = 5 };
enum { DEEPEST_FIFO = 0xC1, HAS_RECEIVED = 0x01, CAN_SEND = 0x20 };

/* Every interrupt vector is zero, so a fault comes here too, and the host notices the reset. */
__asm__(".pushsection .vectors, \"ax\"\n"
        ".global ko_reset\n"
        "ko_reset:\n"
        "    li 3, 0x2000\n" /* MSR[FP]: the FPU is on */
        "    mtmsr 3\n"
        "    isync\n"
        "    lis 1, (ko_stack_top - 16)@ha\n" /* a function saves its return address in its caller's frame */
        "    addi 1, 1, (ko_stack_top - 16)@l\n"
        "    b ko_start\n"
        ".popsection\n");

void ko_board_start(void)
{
    UART[FIFO_CONTROL] = DEEPEST_FIFO;
    (void)UART[DATA]; /* if a byte came early, QEMU sends no more until this is read */
}

uint32_t ko_board_ticks(void)
{
    uint32_t ticks;
    __asm__ volatile("mfspr %0, 268" : "=r"(ticks));
    return ticks;
}

size_t ko_board_receive(uint8_t *bytes, size_t capacity)
{
    (void)capacity;
    while (!(UART[LINE_STATUS] & HAS_RECEIVED)) {
    }
    bytes[0] = UART[DATA];
    return 1;
}

void ko_board_send(const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        while (!(UART[LINE_STATUS] & CAN_SEND)) {
        }
        UART[DATA] = bytes[i];
    }
}
