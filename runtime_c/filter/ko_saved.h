/* What an observer has learned, as a block of words for non-volatile memory: the format, the identity of the saved
 * states, each state followed by its covariances with those before it and with itself, and a checksum of all these.
 *
 * The reals are binary32, so that an observer of either precision can read them. One in double precision goes on with
 * the remainder that rounding left of each, and a second checksum. */
#ifndef KO_SAVED_H
#define KO_SAVED_H

#include "filter/ko_restart.h"
#include "filter/ko_saved_types.h"
#include "math/ko_checksum.h"

#define KO_SAVED_HEADING 2

KO_FUNCTION uint32_t ko_saved_checksum(const uint32_t words[], int32_t count)
{
    uint32_t checksum = 0U;
    for (int32_t i = 0; i < count; i++) {
        checksum = ko_checksum_word(checksum, words[i]);
    }
    return checksum;
}

#if KO_SAVED > 0
typedef union {
    float real;
    uint32_t bits;
} ko_binary32;

KO_FUNCTION ko_real ko_from_binary32(uint32_t bits)
{
    ko_binary32 pun;
    pun.bits = bits;
    return (ko_real)pun.real;
}

KO_FUNCTION uint32_t ko_to_binary32(ko_real value)
{
    ko_binary32 pun;
    pun.real = (float)value;
    return pun.bits;
}

#if KO_READS_BINARY64
KO_FUNCTION ko_real ko_from_binary64(uint32_t low, uint32_t high)
{
#if KO_DOUBLE
    return ko_from_bits(((ko_word)high << 32U) | low);
#else
    /* Rounded with integers, as the target may have no double-precision routine. 0x380 is the difference of the two
     * exponents' biases, and a size below 2^-126 becomes zero, and one above 2^127 stops there. */
    const uint32_t size = high & 0x7FFFFFFFU;
    uint32_t narrowed = (((size - 0x38000000U) << 3U) | (low >> 29U)) + ((low >> 28U) & 1U);
    narrowed = (size < 0x38100000U) ? 0U : narrowed;
    narrowed = (size >= 0x47E00000U) ? 0x7F000000U : narrowed;
    return ko_from_binary32((high - size) | narrowed);
#endif
}
#endif

/* The index, among a block's reals, of the value of the state at this place. */
KO_FUNCTION int32_t ko_value_index(int32_t place)
{
    return (place * (place + 3)) / 2;
}

KO_FUNCTION int32_t ko_covariance_index(int32_t one, int32_t other)
{
    return 1 + ((one < other) ? (ko_value_index(other) + one) : (ko_value_index(one) + other));
}

KO_FUNCTION void ko_put(uint32_t words[], int32_t index, ko_real value)
{
    const uint32_t rounded = ko_to_binary32(value);
    words[KO_SAVED_HEADING + index] = rounded;
#if KO_DOUBLE
    words[ko_layouts[0].remainders + index] = ko_to_binary32(value - ko_from_binary32(rounded));
#endif
}

KO_FUNCTION ko_real ko_get(const ko_layout *layout, const uint32_t words[], int32_t index)
{
    ko_real value = ko_from_binary32(words[KO_SAVED_HEADING + index]);
#if KO_DOUBLE
    if (layout->remainders > 0) {
        value += ko_from_binary32(words[layout->remainders + index]);
    }
#endif
#if KO_READS_BINARY64
    if (layout->is_binary64) {
        const int32_t low = KO_SAVED_HEADING + (2 * index);
        value = ko_from_binary64(words[low], words[low + 1]);
    }
#else
    (void)layout;
#endif
    return value;
}

KO_FUNCTION void ko_put_learned(const ko_core *core, uint32_t words[])
{
    const int8_t *const places = ko_layouts[0].places;
    for (int32_t k = 0; k < KO_SAVED; k++) {
        ko_put(words, ko_value_index(places[k]), core->belief.x[ko_learned[ko_saved[k]].state]);
        for (int32_t j = 0; j <= k; j++) {
            const ko_real covariance = ko_learned_covariance(core, ko_saved[j], ko_saved[k]);
            ko_put(words, ko_covariance_index(places[j], places[k]), covariance);
        }
    }
}

/* The motion since the save is unknown, so the block's states come back uncorrelated with the others. */
KO_FUNCTION void ko_get_learned(const ko_parameters *parameters, ko_core *core, const ko_layout *layout,
                                const uint32_t words[])
{
    const ko_context context = ko_context_of(parameters, core);
    const int8_t *const places = layout->places;
    ko_real state[KO_STATES];
    ko_complete_covariance(parameters, core);
    ko_model_unwrap(&context, core->belief.x, state);
    for (int32_t k = 0; k < KO_SAVED; k++) {
        if (places[k] >= 0) {
            const int32_t own = ko_learned[ko_saved[k]].state;
            for (int32_t i = 0; i < KO_STATES; i++) {
                core->belief.p[i][own] = KO_REAL(0.0);
                core->belief.p[own][i] = KO_REAL(0.0);
            }
            /* The observer that wrote the block may have had a wider range. */
            state[own] = ko_within_range(ko_saved[k], ko_get(layout, words, ko_value_index(places[k])));
            for (int32_t j = 0; j <= k; j++) {
                if (places[j] >= 0) {
                    core->belief.p[ko_learned[ko_saved[j]].state][own] =
                        ko_get(layout, words, ko_covariance_index(places[j], places[k]));
                }
            }
        }
    }
    ko_place(parameters, core, state); /* an estimated length moves the loops */
    ko_covariance_changed(core);
    ko_state_changed(parameters, core);
}
#endif

/* Nothing doubtful should outlast the key cycle. */
KO_FUNCTION bool ko_save(const ko_core *core, uint32_t words[])
{
    bool is_sound = (core->unsettled | core->faults) == 0U;
#if KO_SAVED > 0
    is_sound = is_sound && (core->distrust == 0U);
    for (int32_t k = 0; k < KO_SAVED; k++) {
        is_sound = is_sound && !ko_is_at_limit(core, ko_saved[k]);
    }
#endif
    if (is_sound) {
        const ko_layout *const layout = &ko_layouts[0];
        for (int32_t i = 0; i < KO_SAVED_WORDS; i++) { /* there may be room for a longer block of an earlier bundle */
            words[i] = 0U;
        }
        words[0] = layout->format;
        words[1] = layout->identity;
#if KO_SAVED > 0
        ko_put_learned(core, words);
#endif
#if KO_DOUBLE
        words[layout->remainders - 1] = ko_saved_checksum(words, layout->remainders - 1);
#endif
        words[layout->checksum] = ko_saved_checksum(words, layout->checksum);
    }
    return is_sound;
}

KO_FUNCTION uint32_t ko_reverse_bytes(uint32_t word)
{
    return (word << 24U) | ((word & 0xFF00U) << 8U) | ((word >> 8U) & 0xFF00U) | (word >> 24U);
}

/* A block may have been copied byte by byte from a processor with the other byte order. Its format then shows that. */
KO_FUNCTION void ko_in_own_byte_order(const uint32_t given[], uint32_t words[])
{
    const bool is_reversed = (ko_reverse_bytes(given[0]) >> 16U) == (ko_layouts[0].format >> 16U);
    for (int32_t i = 0; i < KO_SAVED_WORDS; i++) {
        words[i] = is_reversed ? ko_reverse_bytes(given[i]) : given[i];
    }
}

/* Several layouts may share a heading, since version 1 did not record a block's length. The checksum then decides. */
KO_FUNCTION uint32_t ko_restore(const ko_parameters *parameters, ko_core *core, const uint32_t given[])
{
    uint32_t result = KO_FOREIGN_BLOCK;
    uint32_t words[KO_SAVED_WORDS];
    ko_in_own_byte_order(given, words);
    for (int32_t i = 0; (i < KO_LAYOUTS) && (result != KO_RESTORED); i++) {
        const ko_layout *const layout = &ko_layouts[i];
        if ((words[0] == layout->format) && (words[1] == layout->identity)) {
            result = KO_DAMAGED_BLOCK;
            if (words[layout->checksum] == ko_saved_checksum(words, layout->checksum)) {
                result = KO_RESTORED;
#if KO_SAVED > 0
                ko_get_learned(parameters, core, layout, words);
#else
                (void)parameters;
                (void)core;
#endif
            }
        }
    }
    return result;
}

#endif
