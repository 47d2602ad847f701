/* The encoder is three steps late, and the tachometer one. Taken as on time, they would be far off. */
#include "bench.h"

int main(void)
{
    start(1.0);
    past[0] = past[1] = past[2] = truth;
    run(300);
    CHECK(run(200) == RIG_OK && is_on_track());

    set_faults(INVALID, SOUND, SOUND);
    CHECK(run(1) == RIG_INVALID_SAMPLE);
    set_faults(SOUND, SOUND, SPARSE);
    run(20);
    CHECK(run(100) == RIG_OK && is_on_track());
    set_faults(SILENT, SOUND, SOUND);
    CHECK(run(10) == RIG_MISSING_SAMPLES && is_on_track());

    /* An out-of-sequence sample rewinds the observer, which must keep its deviations from before the outage. */
    set_faults(SOUND, SOUND, SOUND);
    CHECK((run(200), status == RIG_OK));
    const ko_real healthy = out.angle_std;
    observer.parameters.angle_process_noise = KO_REAL(1.0);
    set_faults(SILENT, SILENT, SOUND);
    run(300);
    CHECK(status == RIG_MISSING_SAMPLES && out.angle_std > KO_REAL(4.0) * healthy && !out.angle_valid);
    return failures;
}
