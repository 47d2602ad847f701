/* Measures the stack: paint it, run, and see how far the paint is gone. */
#ifndef KO_STACK_H
#define KO_STACK_H

#include <stdint.h>

#ifdef KO_BARE_METAL

#define KO_PAINT 0x7FA5C3E1u /* a signalling NaN and no address, so that a step is unlikely to store it */

extern uint32_t ko_stack_limit[]; /* from the linker script */

static __attribute__((noipa)) uintptr_t ko_stack_pointer(void)
{
    return (uintptr_t)__builtin_dwarf_cfa(); /* the caller's */
}

/* Inlined, since a frame of its own would lie in what it paints. */
static inline __attribute__((always_inline)) void ko_stack_paint(void)
{
    const uintptr_t top = ko_stack_pointer();
    for (volatile uint32_t *word = ko_stack_limit; (uintptr_t)word < top; word++) {
        *word = KO_PAINT;
    }
}

static inline __attribute__((always_inline)) uint32_t ko_stack_used_below(uintptr_t top)
{
    const volatile uint32_t *word = ko_stack_limit;
    while ((uintptr_t)word < top && *word == KO_PAINT) {
        word++;
    }
    return top - (uintptr_t)word;
}

#else

static inline uintptr_t ko_stack_pointer(void) { return 0; }
static inline void ko_stack_paint(void) {}
static inline uint32_t ko_stack_used_below(uintptr_t top) { return (uint32_t)top; }

#endif
#endif
