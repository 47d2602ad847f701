/* Operations on sets of states. */
#ifndef KO_STATE_SET_H
#define KO_STATE_SET_H

#include "monitor/ko_monitor_types.h"

KO_INLINE bool ko_has_state(const ko_state_set *set, int32_t state)
{
    return ((set->words[(uint32_t)state / 32U] >> ((uint32_t)state % 32U)) & 1U) != 0U;
}

KO_INLINE void ko_add_state(ko_state_set *set, int32_t state)
{
    set->words[(uint32_t)state / 32U] |= (uint32_t)1U << ((uint32_t)state % 32U);
}

KO_INLINE void ko_add_states(ko_state_set *set, const ko_state_set *others)
{
    for (int32_t i = 0; i < KO_SET_WORDS; i++) {
        set->words[i] |= others->words[i];
    }
}

KO_INLINE void ko_remove_states(ko_state_set *set, const ko_state_set *others)
{
    for (int32_t i = 0; i < KO_SET_WORDS; i++) {
        set->words[i] &= ~others->words[i];
    }
}

KO_INLINE ko_state_set ko_common_states(const ko_state_set *first, const ko_state_set *second)
{
    ko_state_set common = *first;
    for (int32_t i = 0; i < KO_SET_WORDS; i++) {
        common.words[i] &= second->words[i];
    }
    return common;
}

KO_INLINE bool ko_share_states(const ko_state_set *first, const ko_state_set *second)
{
    uint32_t shared = 0U;
    for (int32_t i = 0; i < KO_SET_WORDS; i++) {
        shared |= first->words[i] & second->words[i];
    }
    return shared != 0U;
}

KO_INLINE bool ko_is_subset(const ko_state_set *part, const ko_state_set *whole)
{
    uint32_t outside = 0U;
    for (int32_t i = 0; i < KO_SET_WORDS; i++) {
        outside |= part->words[i] & ~whole->words[i];
    }
    return outside == 0U;
}

#endif
