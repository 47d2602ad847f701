/* A fixed-lag smoother of the few states that matter to late sensors. It tells a past reading from the present state.
 *
 * The past is a chain of knots, KO_LINK_STEPS apart, and the present. A link holds the error at its older knot given
 * that at its newer one, as in Rauch, Tung and Striebel's smoother: e = offset + gain e' + a noise of covariance
 * `spread`. An error counts from the prior of its step. Since samples of the present leave all that as it is, only
 * the newest link changes in a step. Between knots a reading follows the path that the filter took. */
#ifndef KO_LAG_H
#define KO_LAG_H

#include "linalg/ko_covariance.h"
#include "filter/ko_filter.h"
#include "monitor/ko_measurement.h"

#if KO_LAGGED <= 8
#define KO_EACH_LAGGED KO_UNROLL_WHOLE
#else
#define KO_EACH_LAGGED KO_UNROLL_SOME
#endif

#define KO_LEAST_LAG_NOISE KO_REAL(1.0e-4) /* of each variance, in a step: it keeps P safe to invert */
#define KO_AGE_SLACK KO_REAL(0.002)        /* steps */

/* A sample as seen from one link: residual = row . e' + a noise of this variance. */
typedef struct {
    ko_real row[KO_LAGGED];
    ko_real column[KO_LAGGED]; /* the covariance of that noise with e */
    ko_real residual;
    ko_real variance;
} ko_message;

/* Message i is of the link that lies i before the newest, so the first is of the present state. */
typedef struct {
    ko_message messages[KO_LINKS];
    int32_t count;
} ko_retrodiction;

KO_INLINE ko_real ko_lagged_dot(const ko_real a[], const ko_real b[], ko_real start)
{
    ko_real sum = start;
    KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
        sum = ko_fma(a[i], b[i], sum);
    }
    return sum;
}

KO_INLINE void ko_add_lagged(ko_real sum[restrict], ko_real weight, const ko_real vector[restrict])
{
    KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
        sum[i] = ko_fma(weight, vector[i], sum[i]);
    }
}

KO_INLINE ko_link *ko_link_before(ko_lag *lag, int32_t count)
{
    int32_t place = lag->newest - count;
    if (place < 0) {
        place += KO_LINKS;
    }
    return &lag->links[place];
}

/* After a jump of the state, samples from before it tell nothing. */
KO_INLINE void ko_forget_past(ko_core *core)
{
    core->lag.known = 0;
}

KO_FUNCTION void ko_begin_lag(ko_core *core)
{
    ko_lag *const lag = &core->lag;
    for (int32_t k = 0; k < KO_LATE; k++) { /* the kernel writes only what may differ from zero */
        for (int32_t i = 0; i < KO_LATE_READS; i++) {
            lag->rows[(k * KO_LATE_READS) + i] = KO_REAL(0.0);
        }
    }
    for (int32_t i = 0; i < (KO_LAGGED * KO_LAGGED); i++) {
        lag->backward[i] = KO_REAL(0.0);
        lag->noise[i] = KO_REAL(0.0);
    }
    for (int32_t k = 0; k < KO_LATE; k++) {
        lag->motion[k] = KO_REAL(0.0);
    }
    lag->newest = 0;
    lag->length = 0;
    ko_forget_past(core);
}

/* The last step becomes a knot. */
KO_FUNCTION void ko_open_link(ko_lag *lag)
{
    lag->newest = (lag->newest + 1) % KO_LINKS;
    lag->length = 0;
    ko_link *const link = &lag->links[lag->newest];
    for (int32_t i = 0; i < KO_LAGGED; i++) {
        link->offset[i] = KO_REAL(0.0);
        KO_EACH_LAGGED for (int32_t j = 0; j < KO_LAGGED; j++) {
            link->gain[i][j] = KO_REAL(0.0);
            link->spread[i][j] = KO_REAL(0.0);
        }
        link->gain[i][i] = KO_REAL(1.0);
    }
    for (int32_t k = 0; k < KO_LATE; k++) {
        KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
            link->rows[k][i] = lag->rows[(k * KO_LATE_READS) + i];
        }
        link->readings[k] = lag->readings[k];
        link->jumps[k] = KO_REAL(0.0);
        link->path[0][k] = KO_REAL(0.0);
    }
}

KO_INLINE ko_real ko_lagged_covariance(const ko_core *core, int32_t i, int32_t j)
{
#if KO_COVARIANCE_STEPS > 1
    return core->lag.columns[i][ko_late_reads[j]];
#else
    return core->belief.p[ko_late_reads[i]][ko_late_reads[j]];
#endif
}

/* The prior's covariance as L D L', with L below the diagonal and 1 / D on it. It and the step's noise get a little
 * more, and much more for a state so stiff that a step back would blow its error up. */
KO_INLINE void ko_factor_prior(ko_core *core, ko_real factor[][KO_LAGGED])
{
    ko_lag *const lag = &core->lag;
    KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
        ko_real scaled[KO_LAGGED];
        ko_real *const own_noise = &lag->noise[i * (KO_LAGGED + 1)];
        const ko_real stiffness = ko_square(lag->backward[i * (KO_LAGGED + 1)] - KO_REAL(1.0));
        ko_real pivot = ko_max(ko_lagged_covariance(core, i, i), *own_noise);
        const ko_real added = pivot * (KO_LEAST_LAG_NOISE + stiffness);
        *own_noise += added;
        pivot += added;
        KO_EACH_LAGGED for (int32_t j = 0; j < i; j++) {
            scaled[j] = ko_lagged_covariance(core, j, i);
            KO_EACH_LAGGED for (int32_t l = 0; l < j; l++) {
                scaled[j] = ko_fma(-scaled[l], factor[j][l], scaled[j]);
            }
            factor[i][j] = scaled[j] * factor[j][j];
            pivot = ko_fma(-scaled[j], factor[i][j], pivot);
        }
        factor[i][i] = KO_REAL(1.0) / pivot;
    }
}

KO_INLINE void ko_solve_prior(ko_real factor[][KO_LAGGED], ko_real vector[restrict])
{
    KO_EACH_LAGGED for (int32_t i = 1; i < KO_LAGGED; i++) {
        KO_EACH_LAGGED for (int32_t j = 0; j < i; j++) {
            vector[i] = ko_fma(-factor[i][j], vector[j], vector[i]);
        }
    }
    KO_EACH_LAGGED for (int32_t i = KO_LAGGED - 1; i >= 0; i--) {
        vector[i] *= factor[i][i];
        KO_EACH_LAGGED for (int32_t j = i + 1; j < KO_LAGGED; j++) {
            vector[i] = ko_fma(-factor[j][i], vector[j], vector[i]);
        }
    }
}

/* Carries the newest link from the last step to this one. With G the step back, one step has the gain G (I - Q / P)
 * and the spread G (Q - Q Q / P) G'. Returns a sum that is finite if the link is. */
KO_NOINLINE ko_real ko_carry_link(ko_core *core, ko_link *link)
{
    const ko_lag *const lag = &core->lag;
    ko_real factor[KO_LAGGED][KO_LAGGED];
    ko_real driven[KO_LAGGED][KO_LAGGED];
    ko_real sum = KO_REAL(0.0);
    ko_factor_prior(core, factor);
    for (int32_t i = 0; i < KO_LAGGED; i++) {
        ko_real back[KO_LAGGED];
        ko_real lost[KO_LAGGED];
        link->offset[i] = ko_lagged_dot(link->gain[i], lag->correction, link->offset[i]);
        KO_EACH_LAGGED for (int32_t j = 0; j < KO_LAGGED; j++) {
            back[j] = ko_lagged_dot(link->gain[i], &lag->backward[j * KO_LAGGED], KO_REAL(0.0));
        }
        KO_EACH_LAGGED for (int32_t j = 0; j < KO_LAGGED; j++) {
            lost[j] = ko_lagged_dot(back, &lag->noise[j * KO_LAGGED], KO_REAL(0.0));
            driven[i][j] = lost[j];
        }
        ko_solve_prior(factor, lost);
        KO_EACH_LAGGED for (int32_t j = 0; j < KO_LAGGED; j++) {
            back[j] -= lost[j];
            link->gain[i][j] = back[j];
        }
        for (int32_t j = 0; j <= i; j++) {
            link->spread[i][j] = ko_lagged_dot(back, driven[j], link->spread[i][j]);
        }
        sum += link->spread[i][i] + link->offset[i];
    }
    return sum;
}

#if KO_LAGGED_ROTATIONS > 0
KO_FUNCTION bool ko_is_restated(const ko_core *core)
{
    ko_real jump = KO_REAL(0.0);
    for (int32_t n = 0; n < KO_LAGGED_ROTATIONS; n++) {
        const int32_t i = ko_lagged_rotations[n];
        jump += ko_square(core->belief.x[ko_late_reads[i]] - core->lag.prior[i]);
    }
    return jump > KO_REAL(16.0); /* the two forms lie at least 8 apart */
}
#endif

/* Adds this step to the chain. It is called before any sample is used. */
KO_NOINLINE void ko_extend_lag(const ko_parameters *parameters, ko_core *core)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_lag *const lag = &core->lag;
    ko_real corrected[KO_LATE];
    ko_real sum = KO_REAL(0.0);
#if KO_COVARIANCE_STEPS > 1
    lag->known = ko_has_innovations(core) ? lag->known : 0;
#endif
#if KO_LAGGED_ROTATIONS > 0
    if ((lag->known > 0) && ko_is_restated(core)) {
        ko_forget_past(core);
    }
#endif
    if ((lag->known == 1) || ((lag->known > 1) && (lag->length == KO_LINK_STEPS))) {
        ko_open_link(lag);
    }
    ko_link *const link = &lag->links[lag->newest];
    int32_t continued = 0;
    if (lag->known > 0) {
        continued = KO_LATE;
        sum = ko_carry_link(core, link);
        lag->length++;
    }
    for (int32_t k = 0; k < continued; k++) {
        const ko_real jump = ko_lagged_dot(&lag->rows[k * KO_LATE_READS], lag->correction, KO_REAL(0.0));
        link->jumps[k] += jump;
        corrected[k] = lag->readings[k] + jump;
    }
    ko_model_read_late(&context, core->belief.x, lag->readings, lag->rows, lag->backward, lag->noise);
    for (int32_t k = 0; k < continued; k++) {
        const ko_real motion = ko_within(lag->readings[k] - corrected[k], ko_sensors[ko_late[k].sensor].period);
        link->path[lag->length][k] = link->path[lag->length - 1][k] + motion;
        lag->motion[k] = ko_is_finite(motion) ? motion : KO_REAL(0.0);
        sum += motion;
    }
    KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
        lag->prior[i] = core->belief.x[ko_late_reads[i]];
    }
    lag->known = ko_is_finite(sum) ? (lag->known + ((lag->known > KO_LAG_STEPS) ? 0 : 1)) : 0;
}

/* The state has been set, and the chain begins again with this step. */
KO_INLINE void ko_restart_lag(const ko_parameters *parameters, ko_core *core)
{
    ko_forget_past(core);
    ko_extend_lag(parameters, core);
}

/* The filter calls it with the posterior of each step. */
KO_FUNCTION void ko_note_correction(ko_core *core, const ko_real x[])
{
    ko_lag *const lag = &core->lag;
    KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
        lag->correction[i] = x[ko_late_reads[i]] - lag->prior[i];
    }
#if KO_COVARIANCE_STEPS > 1
    if (core->multirate.step == 0) { /* only now is P whole */
        for (int32_t i = 0; i < KO_LATE_READS; i++) {
            KO_INNER for (int32_t j = 0; j < KO_STATES; j++) {
                lag->columns[i][j] = ko_covariance(&core->belief, ko_late_reads[i], j);
            }
        }
        for (int32_t k = 0; k < KO_LATE; k++) {
            lag->accepted[k] = core->multirate.accepted_before[ko_late[k].sensor];
        }
    }
#endif
}

KO_INLINE bool ko_reaches_back(const ko_lag *lag, ko_real age)
{
    return (lag->known > 1) && (age <= (((ko_real)lag->known - KO_REAL(1.0)) + KO_AGE_SLACK));
}

/* Takes a sample of the error at a link's older knot, with the given `row`, to the error at its newer one. */
KO_NOINLINE void ko_pass_message(const ko_link *restrict link, const ko_real row[restrict],
                                 ko_message *restrict message)
{
    ko_real held[KO_LAGGED];
    ko_real passed[KO_LAGGED];
    ko_real column[KO_LAGGED];
    ko_real added = KO_REAL(0.0);
    KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
        held[i] = row[i];
        passed[i] = link->gain[0][i] * row[0];
    }
    KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
        column[i] = link->spread[i][i] * held[i];
        KO_EACH_LAGGED for (int32_t j = 0; j < i; j++) {
            column[i] = ko_fma(link->spread[i][j], held[j], column[i]);
            column[j] = ko_fma(link->spread[i][j], held[i], column[j]);
        }
        if (i > 0) {
            ko_add_lagged(passed, held[i], link->gain[i]);
        }
    }
    KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
        added = ko_fma(held[i], column[i], added);
        message->column[i] = column[i];
        message->row[i] = passed[i];
    }
    message->residual = -ko_lagged_dot(held, link->offset, -message->residual);
    message->variance += ko_max(added, KO_REAL(0.0));
}

/* A sample of late sensor k as one of the present state. The chain must reach back to its age, which is in steps. */
KO_FUNCTION void ko_retrodict(ko_lag *lag, int32_t k, ko_real age, ko_real value, ko_real noise, ko_retrodiction *found)
{
    /* Its link, and its place there in steps. One from just after this step lies beyond the newest link's end. */
    const ko_real before_knot = ko_min(age, (ko_real)lag->known - KO_REAL(1.0)) - (ko_real)lag->length;
    const ko_real links_back = -ko_floor(-ko_max(before_knot, KO_REAL(0.0)) / (ko_real)KO_LINK_STEPS);
    const int32_t back = (int32_t)links_back;
    const int32_t length = (back > 0) ? KO_LINK_STEPS : lag->length;
    const ko_real place = ko_max((links_back * (ko_real)KO_LINK_STEPS) - before_knot, KO_REAL(0.0));
    const int32_t step = ((int32_t)place < length) ? (int32_t)place : (length - 1);
    const ko_real share = place / (ko_real)length;
    const ko_link *const link = ko_link_before(lag, back);
    const ko_real *const newer =
        (back > 0) ? &ko_link_before(lag, back - 1)->rows[k][0] : &lag->rows[k * KO_LATE_READS];

    /* The errors at the two knots count by their shares, and what they leave open is a Brownian bridge. */
    const ko_real motion = link->path[step + 1][k] - link->path[step][k];
    const ko_real path = ko_fma(place - (ko_real)step, motion, link->path[step][k]);
    const ko_real older = KO_REAL(1.0) - share;
    ko_message *message = &found->messages[back];
    message->residual = KO_REAL(0.0);
    message->variance = KO_REAL(0.0);
    ko_pass_message(link, link->rows[k], message);
    const ko_real offset = ko_fma(share, link->jumps[k], ko_fma(-older, message->residual, path));
    message->residual = ko_within((value - link->readings[k]) - offset, ko_sensors[ko_late[k].sensor].period);
    message->variance = ko_fma(ko_fma(older, older, ko_abs(older * share)), message->variance, noise);
    KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
        message->row[i] = ko_fma(older, message->row[i], share * newer[i]);
        message->column[i] *= older;
    }
    for (int32_t later = back - 1; later >= 0; later--) {
        found->messages[later].residual = message->residual;
        found->messages[later].variance = message->variance;
        ko_pass_message(ko_link_before(lag, later), message->row, &found->messages[later]);
        message = &found->messages[later];
    }
    found->count = back + 1;
}

/* Conditions the links on a sample that the filter has used. `turns` adds whole periods to its residuals. */
KO_NOINLINE void ko_condition_links(ko_lag *restrict lag, const ko_retrodiction *restrict found, ko_real turns)
{
    for (int32_t back = 0; back < found->count; back++) {
        const ko_message *const message = &found->messages[back];
        const ko_real inverse = KO_REAL(1.0) / message->variance;
        ko_link *const link = ko_link_before(lag, back);
        KO_EACH_LAGGED for (int32_t i = 0; i < KO_LAGGED; i++) {
            const ko_real gain = message->column[i] * inverse;
            link->offset[i] = ko_fma(gain, message->residual + turns, link->offset[i]);
            KO_EACH_LAGGED for (int32_t j = 0; j < KO_LAGGED; j++) {
                link->gain[i][j] = ko_fma(-gain, message->row[j], link->gain[i][j]);
            }
            KO_EACH_LAGGED for (int32_t j = 0; j <= i; j++) {
                link->spread[i][j] = ko_fma(-gain, message->column[j], link->spread[i][j]);
            }
        }
    }
}

#endif
