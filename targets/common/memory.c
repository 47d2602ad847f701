/* The functions that a compiler may call unasked. With them, a single-precision observer links with no library.
 * They move whole words where they can, as a C library's would, so that a step's count is not inflated. */
#include <stddef.h>
#include <stdint.h>

typedef uint32_t __attribute__((may_alias)) word;

void *memcpy(void *restrict target, const void *restrict source, size_t count)
{
    uint8_t *to = target;
    const uint8_t *from = source;
    if ((((uintptr_t)to | (uintptr_t)from) % sizeof(word)) == 0) {
        for (; count >= sizeof(word); count -= sizeof(word), to += sizeof(word), from += sizeof(word)) {
            *(word *)to = *(const word *)from;
        }
    }
    while (count-- > 0) {
        *to++ = *from++;
    }
    return target;
}

void *memset(void *target, int byte, size_t count)
{
    uint8_t *to = target;
    if (((uintptr_t)to % sizeof(word)) == 0) {
        for (; count >= sizeof(word); count -= sizeof(word), to += sizeof(word)) {
            *(word *)to = (uint8_t)byte * 0x01010101u;
        }
    }
    while (count-- > 0) {
        *to++ = (uint8_t)byte;
    }
    return target;
}

#ifdef __ARM_EABI__
/* Clang calls them by the names of Arm's run-time ABI, which has a form for each alignment. */
#define KO_ARM_FORMS(suffix)                                                                                  \
    void __aeabi_memcpy##suffix(void *to, const void *from, size_t count) { memcpy(to, from, count); }        \
    void __aeabi_memset##suffix(void *target, size_t count, int byte) { memset(target, byte, count); }        \
    void __aeabi_memclr##suffix(void *target, size_t count) { memset(target, 0, count); }
KO_ARM_FORMS()
KO_ARM_FORMS(4)
KO_ARM_FORMS(8)
#endif
