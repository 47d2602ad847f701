/* The transport of an emulated board: the emulator's standard input and output, a whole block per call. */
#include "ko_board.h"

enum { SYS_OPEN = 0x01, SYS_WRITE = 0x05, SYS_READ = 0x06, SYS_EXIT = 0x18 };
enum { MODE_READ = 1, MODE_WRITE = 5, APPLICATION_EXIT = 0x20026 };

static uintptr_t trap(uintptr_t operation, uintptr_t argument)
{
#ifdef __riscv
    register uintptr_t result __asm__("a0") = operation;
    register uintptr_t second __asm__("a1") = argument;
    /* The three instructions must be uncompressed, and on one page. */
    __asm__ volatile(".balign 16\n .option push\n .option norvc\n"
                     "slli zero, zero, 0x1f\n ebreak\n srai zero, zero, 7\n .option pop"
                     : "+r"(result)
                     : "r"(second)
                     : "memory");
#else
    register uintptr_t result __asm__("r0") = operation;
    register uintptr_t second __asm__("r1") = argument;
#if __ARM_ARCH_PROFILE == 'M'
    __asm__ volatile("bkpt 0xab" : "+r"(result) : "r"(second) : "memory");
#else
    __asm__ volatile("svc 0xab" : "+r"(result) : "r"(second) : "memory", "lr"); /* in Thumb code */
#endif
#endif
    return result;
}

static uintptr_t call(uintptr_t operation, uintptr_t first, uintptr_t second, uintptr_t third)
{
    const uintptr_t arguments[] = {first, second, third};
    return trap(operation, (uintptr_t)arguments);
}

/* Opens the console on first use. No handle is zero. */
static uintptr_t console(uintptr_t *handle, uintptr_t mode)
{
    static const char name[] = ":tt";
    if (*handle == 0) {
        *handle = call(SYS_OPEN, (uintptr_t)name, mode, sizeof name - 1);
    }
    return *handle;
}

size_t ko_board_receive(uint8_t *bytes, size_t capacity)
{
    static uintptr_t input;
    const size_t unfilled = call(SYS_READ, console(&input, MODE_READ), (uintptr_t)bytes, capacity);
    if (unfilled >= capacity) { /* the host has gone */
        trap(SYS_EXIT, APPLICATION_EXIT);
    }
    return capacity - unfilled;
}

void ko_board_send(const uint8_t *bytes, size_t count)
{
    static uintptr_t output;
    for (size_t left = count; left > 0;) {
        left = call(SYS_WRITE, console(&output, MODE_WRITE), (uintptr_t)&bytes[count - left], left);
    }
}
