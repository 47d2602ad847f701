/* The observer `drifter` spins on the spot. A unit of latitude is 11.1 mm. */
#include "drifter.c"

#include <math.h>
#include <string.h>

#include "check.h"

static drifter_observer observer;
static drifter_inputs in;
static drifter_outputs out;
static drifter_origin origin;
static int ticks;

static uint32_t run(int steps)
{
    uint32_t status = 0U;
    for (int i = 0; i < steps; i++, ticks++) {
        in.camera = (float)(sin(0.02 * (ticks - 2)) + 1e-3 * sin(ticks * ticks));
        status = drifter_step(&observer, &in, &out);
    }
    return status;
}

static void start(int32_t latitude, int32_t longitude)
{
    memset(&observer, 0xFF, sizeof observer);
    CHECK(drifter_init(&observer, &drifter_default_parameters) == DRIFTER_OK);
    memset(&in, 0, sizeof in);
    in.gps_latitude_e7 = in.spare_latitude_e7 = latitude;
    in.gps_longitude_e7 = in.spare_longitude_e7 = longitude;
    in.gps_height = 100.0F;
    in.gps_latitude_fresh = in.gps_longitude_fresh = in.gps_height_fresh = in.camera_fresh = true;
    in.gps_v_east_fresh = in.gps_v_north_fresh = in.gps_v_up_fresh = true;
    ticks = 0;
}

static bool is_at(int32_t latitude, int32_t longitude)
{
    return drifter_get_origin(&observer, &origin) && origin.latitude_e7 == latitude && origin.longitude_e7 == longitude;
}

static void test_taking(void)
{
    /* The parts of a fix may come in any order, and impossible ones count for nothing. */
    start(0, 0);
    in.gps_latitude_fresh = in.gps_longitude_fresh = in.gps_height_fresh = false;
    run(1);
    const float impossible[][3] = {{200.0F, 400.0F, 1e9F}, {91.0F, NAN, NAN}, {-91.0F, INFINITY, NAN}};
    in.gps_latitude_fresh = in.gps_longitude_fresh = in.gps_height_fresh = true;
    for (int i = 0; i < 3; i++) {
        in.gps_latitude = impossible[i][0], in.gps_longitude = impossible[i][1], in.gps_height = impossible[i][2];
        CHECK((run(1) & DRIFTER_INVALID_SAMPLE) != 0U);
    }
    in.gps_latitude = 0.0F;
    run(1);
    in.gps_longitude = 0.0F;
    run(1);
    CHECK(!drifter_get_origin(&observer, &origin));
    in.gps_height = 100.0F;
    run(2);
    CHECK(is_at(0, 0));

    /* It stands once a fix near it differs. */
    in.gps_latitude_e7 = -450000000, in.gps_longitude = 270.0F;
    run(1);
    CHECK(is_at(-450000000, -900000000));
    in.gps_latitude_fresh = in.gps_longitude_fresh = in.gps_height_fresh = false;
    in.gps_v_up = NAN;
    CHECK((run(1) & DRIFTER_INVALID_SAMPLE) != 0U && observer.core.health[3].flags == 0U);
    in.gps_longitude_fresh = true, in.gps_v_up_fresh = false;
    in.gps_longitude_e7 = 1;
    run(1);
    in.gps_longitude = 0.0F, in.gps_height = NAN, in.gps_height_fresh = true;
    run(1);
    CHECK(is_at(-450000000, -900000000));
}

static void test_date_line(int32_t side)
{
    const drifter_origin across = {0, side * -1799999990, 100.0F, 5.0F, 0.0F, 0.0F};
    start(0, side * 1799999990);
    CHECK(drifter_set_origin(&observer, &across));
    run(1);
    CHECK(fabsf(out.p_x - (5.0F - (float)side * 0.22264F)) < 1e-4F);
}

static void test_setting(void)
{
    const drifter_origin impossible[] = {
        {900000001, 0, 0, 0, 0, 0}, {-900000001, 0, 0, 0, 0, 0}, {0, 1800000001, 0, 0, 0, 0}, {0, 0, NAN, 0, 0, 0}};
    start(480000000, 110000000);
    run(1);
    for (int i = 0; i < 4; i++) {
        CHECK(!drifter_set_origin(&observer, &impossible[i]) && is_at(480000000, 110000000));
    }
    CHECK(drifter_set_origin(&observer, NULL) && !drifter_get_origin(&observer, &origin));
    in.gps_latitude_fresh = in.gps_longitude_fresh = in.gps_height_fresh = false;
    run(1);
    CHECK(!drifter_get_origin(&observer, &origin));
    CHECK(drifter_set_origin(&observer, &origin));
    CHECK(drifter_init(&observer, &drifter_default_parameters) == DRIFTER_OK && drifter_set_origin(&observer, &origin));
    CHECK(drifter_set_origin(&observer, &origin) && is_at(480000000, 110000000));
}

/* Meanwhile the attitude is restated, which the late camera must outlast. */
static void test_saving(void)
{
    drifter_saved block;
    drifter_saved without;
    start(-330000000, 1510000000);
    in.spare_latitude_fresh = in.spare_longitude_fresh = true;
    run(1);
    in.spare_latitude_fresh = in.spare_longitude_fresh = false;
    run(1);
    in.spare_latitude_fresh = in.spare_longitude_fresh = true;
    in.gps_latitude_e7++;
    for (int i = 0; i < 2000 && !drifter_save(&observer, &block); i++) {
        run(1);
    }
    run(400);
    CHECK(!out.camera_fault && fabsf(observer.core.health[8].innovation) < 0.01F);
    CHECK(drifter_save(&observer, &block) && is_at(-330000000, 1510000000));
    const drifter_origin saved = origin;
    observer.geodesy.standing = KO_NO_ORIGIN;
    CHECK(drifter_save(&observer, &without));

    start(-330000000 + 900, 1510000000);
    CHECK(drifter_restore(&observer, &without) == DRIFTER_RESTORED && !drifter_get_origin(&observer, &origin));
    const int damaged[] = {0, 1, 2, 5};
    for (int i = 0; i < 4; i++) {
        block.words[damaged[i]] ^= 1U;
        CHECK(drifter_restore(&observer, &block) == (i < 2 ? DRIFTER_FOREIGN_BLOCK : DRIFTER_DAMAGED_BLOCK));
        CHECK(!drifter_get_origin(&observer, &origin));
        block.words[damaged[i]] ^= 1U;
    }
    CHECK(drifter_restore(&observer, &block) == DRIFTER_RESTORED && drifter_get_origin(&observer, &origin));
    CHECK(memcmp(&origin, &saved, sizeof origin) == 0);
    run(1);
    CHECK(fabsf(out.p_y - 9.9815F) < 0.001F); /* a degree of latitude has 110,904 m here */
}

int main(void)
{
    test_taking();
    test_date_line(1);
    test_date_line(-1);
    test_setting();
    test_saving();
    return failures;
}
