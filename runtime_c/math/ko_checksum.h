/* CRC-32 as in Ethernet and zlib, over words taken low byte first. It uses no table, as no step calls it. */
#ifndef KO_CHECKSUM_H
#define KO_CHECKSUM_H

#include "math/ko_arithmetic.h"

#define KO_REAL_WORDS (KO_DOUBLE + 1)

/* `checksum` is that of the words before this one, or zero. */
KO_NOINLINE uint32_t ko_checksum_word(uint32_t checksum, uint32_t word)
{
    uint32_t rest = ~checksum ^ word;
    for (int32_t bit = 0; bit < 32; bit++) {
        rest = (rest >> 1U) ^ (0xEDB88320U * (rest & 1U));
    }
    return ~rest;
}

/* A real's bits, low word first. */
KO_INLINE uint32_t ko_word_of(ko_real value, int32_t index)
{
    return (uint32_t)(ko_to_bits(value) >> (32U * (uint32_t)index));
}

/* Volatile, so that the table is read from memory and not from what the compiler knows of it. */
KO_NOINLINE uint32_t ko_checksum_table(uint32_t checksum, const volatile ko_real values[], int32_t count)
{
    uint32_t sum = checksum;
    for (int32_t i = 0; i < count; i++) {
        const ko_real value = values[i];
        for (int32_t k = 0; k < KO_REAL_WORDS; k++) {
            sum = ko_checksum_word(sum, ko_word_of(value, k));
        }
    }
    return sum;
}

#endif
