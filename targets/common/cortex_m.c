/* Reset and faults of a Cortex-M with an FPU. */
#include "ko_board.h"

#define AIRCR KO_REGISTER(0xE000ED0Cu)
#define AIRCR_SYSTEM_RESET 0x05FA0004u
#define CPACR KO_REGISTER(0xE000ED88u)
#define CPACR_FPU_ON (0xFu << 20)

extern uint32_t ko_stack_top[];

void ko_reset(void)
{
    CPACR |= CPACR_FPU_ON;
    __asm__ volatile("dsb\n isb" ::: "memory");
    ko_start();
}

/* The host notices a reset at once; a halt it could only wait out. */
static void fault(void)
{
    AIRCR = AIRCR_SYSTEM_RESET;
    for (;;) {
    }
}

/* No interrupt is enabled, and every other fault escalates to the hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {ko_stack_top, ko_reset, fault, fault};
