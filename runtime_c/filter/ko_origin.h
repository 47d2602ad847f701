/* Satellite receivers: the origin that their fixes count from, and their samples in its axes. */
#ifndef KO_ORIGIN_H
#define KO_ORIGIN_H

#include "math/ko_geodesy.h"
#include "filter/ko_saved.h"

/* An origin that came from a fix stands once another fix lies near it. Some receivers send zeros until they lock. */
#define KO_NO_ORIGIN 0U
#define KO_UNCONFIRMED 1U
#define KO_CONFIRMED 2U
#define KO_NEAR_ORIGIN KO_REAL(1.0e4) /* m */
#define KO_HIGHEST KO_REAL(1.0e8)     /* m */

#define KO_ORIGIN_FORMAT (0x6B6F1001U + (0x100U * (uint32_t)KO_DOUBLE))
#define KO_ORIGIN_CHECKSUM (3 + (4 * KO_REAL_WORDS))

KO_FUNCTION void ko_begin_origin(ko_geodesy *geodesy)
{
    const ko_fix none = {0};
    geodesy->origin = ko_stated_origin;
    geodesy->standing = (KO_STATES_ORIGIN != 0) ? KO_CONFIRMED : KO_NO_ORIGIN;
    for (int32_t i = 0; i < KO_RECEIVERS; i++) {
        geodesy->fixes[i] = none;
    }
}

/* Keeps the latitude or the longitude, which is `whole` 1e-7 degrees and `degrees` more, if it is possible. */
KO_FUNCTION bool ko_take_angle(ko_fix *fix, int32_t part, int32_t whole, ko_real degrees)
{
    bool is_possible = ko_abs(degrees) <= ((part == 0) ? KO_REAL(180.0) : KO_REAL(360.0));
    if (is_possible) {
        const ko_real units = ko_within(degrees, KO_REAL(360.0)) * KO_REAL(1.0e7);
        const int32_t more = (int32_t)units;
        const int64_t sum = (int64_t)whole + more;
        is_possible = (part > 0) || ((sum >= -KO_QUARTER_TURN) && (sum <= KO_QUARTER_TURN));
        if (is_possible) {
            fix->whole[part] = ko_within_half_turn(sum);
            fix->rest[part] = units - (ko_real)more;
        }
    }
    return is_possible;
}

/* Keeps the parts of the position that are fresh, and marks those that are impossible. Says whether it kept any. */
KO_FUNCTION bool ko_take_fix(ko_fix *fix, const ko_receiver *receiver, const int32_t whole[], ko_sample *sample)
{
    bool has_news = false;
    for (int32_t part = 0; part < 3; part++) {
        const int32_t sensor = receiver->sensors[part];
        if (sensor < 0) {
            fix->is_known[part] = true;
        } else if (sample->fresh[sensor]) {
            ko_real *const value = &sample->value[sensor];
            const bool is_possible =
                (part < 2) ? ko_take_angle(fix, part, whole[part], *value) : (ko_abs(*value) < KO_HIGHEST);
            fix->height = (is_possible && (part == 2)) ? *value : fix->height;
            fix->is_known[part] = fix->is_known[part] || is_possible;
            has_news = has_news || is_possible;
            *value = is_possible ? *value : ko_not_a_number();
        } else {
            /* the last one holds */
        }
    }
    return has_news;
}

/* The antenna is taken to be where it is drawn. */
KO_FUNCTION void ko_take_origin(ko_geodesy *geodesy, const ko_receiver *receiver, const ko_fix *fix)
{
    const ko_origin origin = {.latitude_e7 = fix->whole[0],
                              .longitude_e7 = fix->whole[1],
                              .height = fix->height,
                              .east = receiver->home[1],
                              .north = receiver->home[0],
                              .up = receiver->home[2]};
    geodesy->origin = origin;
    geodesy->standing = KO_UNCONFIRMED;
}

KO_FUNCTION void ko_confirm_origin(ko_geodesy *geodesy, const ko_receiver *receiver, const ko_fix *fix, ko_local *local)
{
    if (ko_dot(local->place, local->place, 3) > ko_square(KO_NEAR_ORIGIN)) {
        ko_take_origin(geodesy, receiver, fix);
        ko_localise(&geodesy->origin, fix, local);
    } else if ((fix->whole[0] != geodesy->origin.latitude_e7) || (fix->whole[1] != geodesy->origin.longitude_e7)) {
        geodesy->standing = KO_CONFIRMED;
    } else {
        /* it may be the same empty message */
    }
}

/* Replaces a sample that is finite. */
KO_FUNCTION void ko_replace_sample(ko_sample *sample, int32_t sensor, ko_real value)
{
    if ((sensor >= 0) && ko_is_finite(sample->value[sensor])) {
        sample->value[sensor] = value;
    }
}

/* The velocity comes in the axes at the fix, so each of its parts needs the latest of the others. */
KO_FUNCTION void ko_put_local(const ko_origin *origin, const ko_receiver *receiver, const ko_local *local, ko_fix *fix,
                              ko_sample *sample)
{
    ko_real velocity[3] = {0};
    for (int32_t axis = 0; axis < 3; axis++) {
        const int32_t sensor = receiver->sensors[3 + axis];
        if ((sensor >= 0) && sample->fresh[sensor] && ko_is_finite(sample->value[sensor])) {
            fix->velocity[axis] = sample->value[sensor];
        }
        for (int32_t i = 0; i < 3; i++) {
            velocity[i] = ko_fma(fix->velocity[axis], local->axes[axis][i], velocity[i]);
        }
    }
    ko_replace_sample(sample, receiver->sensors[0], local->place[1] + origin->north);
    ko_replace_sample(sample, receiver->sensors[1], local->place[0] + origin->east);
    ko_replace_sample(sample, receiver->sensors[2], local->place[2] + origin->up);
    for (int32_t axis = 0; axis < 3; axis++) {
        ko_replace_sample(sample, receiver->sensors[3 + axis], velocity[axis]);
    }
}

/* Puts the samples of a receiver into the origin's axes. Its position is not used until all its parts have come. */
KO_NOINLINE void ko_locate(ko_geodesy *geodesy, int32_t index, int32_t latitude, int32_t longitude, ko_sample *sample)
{
    const ko_receiver *const receiver = &ko_receivers[index];
    const int32_t whole[2] = {latitude, longitude};
    ko_fix *const fix = &geodesy->fixes[index];
    const bool has_moved = ko_take_fix(fix, receiver, whole, sample);
    const bool is_whole = fix->is_known[0] && fix->is_known[1] && fix->is_known[2];
    bool has_news = false;
    if (is_whole && has_moved && (geodesy->standing == KO_NO_ORIGIN)) {
        ko_take_origin(geodesy, receiver, fix);
    }
    const bool is_placed = is_whole && (geodesy->standing != KO_NO_ORIGIN);
    for (int32_t part = 0; part < 6; part++) {
        const int32_t sensor = receiver->sensors[part];
        if ((sensor >= 0) && sample->fresh[sensor]) {
            sample->fresh[sensor] = is_placed || (part > 2) || !ko_is_finite(sample->value[sensor]);
            has_news = true;
        }
    }
    if (is_placed && has_news) {
        ko_local local;
        fix->height = (receiver->sensors[2] < 0) ? geodesy->origin.height : fix->height;
        ko_localise(&geodesy->origin, fix, &local);
        if (has_moved && (geodesy->standing == KO_UNCONFIRMED)) {
            ko_confirm_origin(geodesy, receiver, fix, &local);
        }
        ko_put_local(&geodesy->origin, receiver, &local, fix, sample);
    }
}

KO_FUNCTION bool ko_is_on_earth(const ko_origin *origin)
{
    const ko_real size = (ko_abs(origin->height) + ko_abs(origin->up)) + (ko_abs(origin->east) + ko_abs(origin->north));
    return (origin->latitude_e7 >= -KO_QUARTER_TURN) && (origin->latitude_e7 <= KO_QUARTER_TURN) &&
           (origin->longitude_e7 == ko_within_half_turn(origin->longitude_e7)) && (size < KO_HIGHEST);
}

/* Null leaves it to the next fix. If there was an origin, positions jump, so the next samples set them again. */
KO_FUNCTION bool ko_set_origin(const ko_parameters *parameters, ko_core *core, ko_geodesy *geodesy,
                               const ko_origin *origin)
{
    const bool is_possible = (origin == NULL) || ko_is_on_earth(origin);
    if (is_possible) {
        if ((geodesy->standing != KO_NO_ORIGIN) && geodesy->fixes[0].is_known[0]) {
            ko_reinitialise(core);
            ko_inflate(parameters, core);
        }
        geodesy->standing = KO_NO_ORIGIN;
        if (origin != NULL) {
            geodesy->origin = *origin;
            geodesy->standing = KO_CONFIRMED;
        }
    }
    return is_possible;
}

/* After the last word of a saved block: a format, the two angles, the four reals and a checksum of their own. */
KO_FUNCTION void ko_save_origin(const ko_geodesy *geodesy, uint32_t block[])
{
    const ko_origin *const origin = &geodesy->origin;
    const ko_real reals[4] = {origin->height, origin->east, origin->north, origin->up};
    uint32_t *const words = &block[ko_layouts[0].checksum + 1];
    if (geodesy->standing != KO_NO_ORIGIN) {
        words[0] = KO_ORIGIN_FORMAT;
        words[1] = (uint32_t)origin->latitude_e7;
        words[2] = (uint32_t)origin->longitude_e7;
        for (int32_t i = 0; i < (4 * KO_REAL_WORDS); i++) {
            const int32_t shift = 32 * (i % KO_REAL_WORDS);
            words[3 + i] = (uint32_t)(ko_to_bits(reals[i / KO_REAL_WORDS]) >> (uint32_t)shift);
        }
        words[KO_ORIGIN_CHECKSUM] = ko_saved_checksum(words, KO_ORIGIN_CHECKSUM);
    }
}

KO_FUNCTION int32_t ko_signed(uint32_t word)
{
    return (int32_t)((int64_t)word - (((word >> 31U) != 0U) ? ((int64_t)UINT32_MAX + 1) : 0));
}

KO_FUNCTION ko_origin ko_read_origin(const uint32_t words[])
{
    ko_word bits[4] = {0};
    for (int32_t i = 0; i < (4 * KO_REAL_WORDS); i++) {
        const int32_t shift = 32 * (i % KO_REAL_WORDS);
        bits[i / KO_REAL_WORDS] |= (ko_word)words[3 + i] << (uint32_t)shift;
    }
    const ko_origin origin = {.latitude_e7 = ko_signed(words[1]),
                              .longitude_e7 = ko_signed(words[2]),
                              .height = ko_from_bits(bits[0]),
                              .east = ko_from_bits(bits[1]),
                              .north = ko_from_bits(bits[2]),
                              .up = ko_from_bits(bits[3])};
    return origin;
}

/* As ko_restore. A block without an origin leaves the observer's as it is. */
KO_FUNCTION uint32_t ko_restore_with_origin(const ko_parameters *parameters, ko_core *core, ko_geodesy *geodesy,
                                            const uint32_t given[])
{
    const uint32_t *words = NULL;
    uint32_t block[KO_SAVED_WORDS];
    uint32_t result = KO_DAMAGED_BLOCK;
    ko_in_own_byte_order(given, block);
    for (int32_t i = 0; i < KO_LAYOUTS; i++) {
        const ko_layout *const layout = &ko_layouts[i];
        const bool is_its_block = (block[0] == layout->format) && (block[1] == layout->identity);
        if (is_its_block && (block[layout->checksum + 1] == KO_ORIGIN_FORMAT)) {
            words = &block[layout->checksum + 1];
        }
    }
    if ((words == NULL) || (words[KO_ORIGIN_CHECKSUM] == ko_saved_checksum(words, KO_ORIGIN_CHECKSUM))) {
        result = ko_restore(parameters, core, block);
    }
    if ((words != NULL) && (result == KO_RESTORED)) {
        const ko_origin origin = ko_read_origin(words);
        (void)ko_set_origin(parameters, core, geodesy, &origin);
    }
    return result;
}

#endif
