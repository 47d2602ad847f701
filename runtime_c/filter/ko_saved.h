/* What an observer has learned, as a block of words for non-volatile memory: the format, the model, each learned
 * state followed by its covariances with itself and those before it, and a checksum of all these. */
#ifndef KO_SAVED_H
#define KO_SAVED_H

#include "math/ko_checksum.h"
#include "filter/ko_restart.h"

#define KO_SAVED_FORMAT 0x6B6F0001U /* "ko", and version 1 */
#define KO_SAVED_HEADING 2

KO_FUNCTION uint32_t ko_saved_checksum(const uint32_t words[])
{
    uint32_t checksum = 0U;
    for (int32_t i = 0; i < (KO_SAVED_WORDS - 1); i++) {
        checksum = ko_checksum_word(checksum, words[i]);
    }
    return checksum;
}

#if KO_SAVED > 0
/* Returns the place after it. */
KO_FUNCTION int32_t ko_put(uint32_t words[], int32_t place, ko_real value)
{
    for (int32_t k = 0; k < KO_REAL_WORDS; k++) {
        words[place + k] = ko_word_of(value, k);
    }
    return place + KO_REAL_WORDS;
}

KO_FUNCTION int32_t ko_get(const uint32_t words[], int32_t place, ko_real *value)
{
    ko_word bits = 0U;
    for (int32_t k = 0; k < KO_REAL_WORDS; k++) {
        bits |= (ko_word)words[place + k] << (32U * (uint32_t)k);
    }
    *value = ko_from_bits(bits);
    return place + KO_REAL_WORDS;
}

KO_FUNCTION void ko_put_learned(const ko_core *core, uint32_t words[])
{
    int32_t place = KO_SAVED_HEADING;
    for (int32_t k = 0; k < KO_SAVED; k++) {
        const int32_t own = ko_learned[ko_saved[k]].state;
        place = ko_put(words, place, core->belief.x[own]);
        for (int32_t j = 0; j <= k; j++) {
            place = ko_put(words, place, ko_learned_covariance(core, ko_saved[j], ko_saved[k]));
        }
    }
}

/* The motion since the save is unknown, so the learned states come back uncorrelated with the others. */
KO_FUNCTION void ko_get_learned(const ko_parameters *parameters, ko_core *core, const uint32_t words[])
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real state[KO_STATES];
    int32_t place = KO_SAVED_HEADING;
    ko_complete_covariance(parameters, core);
    ko_model_unwrap(&context, core->belief.x, state);
    for (int32_t k = 0; k < KO_SAVED; k++) {
        const int32_t own = ko_learned[ko_saved[k]].state;
        for (int32_t i = 0; i < KO_STATES; i++) {
            core->belief.p[i][own] = KO_REAL(0.0);
            core->belief.p[own][i] = KO_REAL(0.0);
        }
        place = ko_get(words, place, &state[own]);
        for (int32_t j = 0; j <= k; j++) {
            place = ko_get(words, place, &core->belief.p[ko_learned[ko_saved[j]].state][own]);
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
        words[0] = KO_SAVED_FORMAT;
        words[1] = KO_MODEL_ID;
#if KO_SAVED > 0
        ko_put_learned(core, words);
#endif
        words[KO_SAVED_WORDS - 1] = ko_saved_checksum(words);
    }
    return is_sound;
}

KO_FUNCTION uint32_t ko_judge_saved(const uint32_t words[])
{
    uint32_t result = KO_RESTORED;
    if ((words[0] != KO_SAVED_FORMAT) || (words[1] != KO_MODEL_ID)) {
        result = KO_FOREIGN_BLOCK;
    } else if (words[KO_SAVED_WORDS - 1] != ko_saved_checksum(words)) {
        result = KO_DAMAGED_BLOCK;
    } else {
        /* it is whole, and this observer's */
    }
    return result;
}

#endif
