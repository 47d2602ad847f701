/* Runs one observer for the host, and times its steps. docs/targets.md describes the messages.
 * The build defines KO_HEADER ("m.h"), KO_PREFIX (m) and KO_HASH (M_MODEL_HASH). */
#include KO_HEADER

#include <stdbool.h>

#include "ko_board.h"
#include "ko_link.h"
#include "ko_phase.h"
#include "ko_stack.h"

#define KO_PASTE(a, b) a##b
#define KO_JOIN(a, b) KO_PASTE(a, b)
#define KO_MODEL(suffix) KO_JOIN(KO_PREFIX, suffix)
#define KO_QUOTE(text) #text
#define KO_TEXT(macro) KO_QUOTE(macro)
#define KO_NAME_AND_HASH KO_TEXT(KO_PREFIX) " " KO_HASH

/* Keeps the compiler from specialising a function, so that every call of it costs the same. */
#if defined(__GNUC__) && !defined(__clang__)
#define KO_OPAQUE __attribute__((noipa))
#elif defined(__GNUC__)
#define KO_OPAQUE __attribute__((noinline))
#else
#define KO_OPAQUE __declspec(noinline)
#endif

typedef KO_MODEL(_observer) ko_observer;
typedef KO_MODEL(_inputs) ko_inputs;
typedef KO_MODEL(_outputs) ko_outputs;
typedef uint32_t (*ko_stepper)(ko_observer *, const ko_inputs *, ko_outputs *);

enum { KO_PROTOCOL = 1, KO_PHASES = 4, KO_CALIBRATIONS = 16 };
enum { KO_START = 1, KO_STEPS, KO_IDENTITY, KO_RESULTS, KO_DAMAGED, KO_BOOTED };

/* Little-endian. What follows it is in the processor's own order, which the host learns from the identity. */
typedef struct {
    uint32_t kind, sequence;
} ko_heading;

typedef struct {
    uint32_t status, ticks;
    ko_outputs outputs;
} ko_result;

enum { KO_BATCH = 1 + 4096 / (sizeof(ko_inputs) + sizeof(ko_result)) };

static struct {
    ko_heading heading;
    ko_inputs inputs[KO_BATCH];
    uint8_t checksum[KO_CHECKSUM_BYTES];
} request;

static struct {
    ko_heading heading;
    int32_t phase_ticks[KO_PHASES];
    uint32_t stack_bytes, count;
    ko_result results[KO_BATCH];
} reply;

static ko_observer observer;
static uintptr_t stack_top;

static struct {
    unsigned current; /* KO_PHASES between steps */
    uint32_t since;
    int32_t overhead, ticks[KO_PHASES + 1];
} phases;

KO_OPAQUE void ko_enter_phase(unsigned phase)
{
    const uint32_t now = ko_board_ticks();
    phases.ticks[phases.current] += (int32_t)(now - phases.since) - phases.overhead;
    phases.ticks[KO_PHASES] = 0;
    phases.current = phase;
    phases.since = ko_board_ticks();
}

static KO_OPAQUE void time_step(ko_stepper step, const ko_inputs *inputs, ko_result *result)
{
    stack_top = ko_stack_pointer();
    const uint32_t before = ko_board_ticks();
    result->status = step(&observer, inputs, &result->outputs);
    result->ticks = ko_board_ticks() - before;
}

/* One instruction, the return: its first argument already lies where its result belongs. */
static uint32_t empty_step(ko_observer *unused, const ko_inputs *inputs, ko_outputs *outputs)
{
    (void)inputs;
    (void)outputs;
    return (uint32_t)(uintptr_t)unused;
}

static uint32_t ticks_of_empty_step(void)
{
    uint32_t least = UINT32_MAX;
    for (int i = 0; i < KO_CALIBRATIONS; i++) {
        time_step(empty_step, request.inputs, reply.results);
        least = reply.results->ticks < least ? reply.results->ticks : least;
    }
    return least;
}

static void calibrate_phases(void)
{
    int32_t least = INT32_MAX;
    phases.current = KO_PHASES;
    phases.overhead = 0;
    for (int i = 0; i < KO_CALIBRATIONS; i++) {
        ko_enter_phase(0);
        ko_enter_phase(KO_PHASES);
        least = phases.ticks[0] < least ? phases.ticks[0] : least;
        phases.ticks[0] = 0;
    }
    phases.overhead = least;
}

static void start(void)
{
    static struct {
        ko_heading heading;
        uint32_t protocol, batch, input_bytes, output_bytes, observer_bytes, empty_ticks;
        char name_and_hash[sizeof KO_NAME_AND_HASH];
    } identity = {
        {0, 0}, KO_PROTOCOL, KO_BATCH, sizeof(ko_inputs), sizeof(ko_outputs), sizeof(ko_observer), 0,
        KO_NAME_AND_HASH,
    };
    KO_MODEL(_init)(&observer, &KO_MODEL(_default_parameters));
    calibrate_phases();
    identity.heading = (ko_heading){ko_little_endian(KO_IDENTITY), request.heading.sequence};
    identity.empty_ticks = ticks_of_empty_step();
    reply.heading = (ko_heading){ko_little_endian(KO_RESULTS), request.heading.sequence};
    ko_link_send(&identity, sizeof identity);
}

static void run_steps(uint32_t count)
{
    ko_stack_paint();
    for (uint32_t i = 0; i < count; i++) {
        time_step(KO_MODEL(_step), &request.inputs[i], &reply.results[i]);
        ko_enter_phase(KO_PHASES);
    }
    reply.stack_bytes = ko_stack_used_below(stack_top);
    for (int i = 0; i < KO_PHASES; i++) {
        reply.phase_ticks[i] = phases.ticks[i];
        phases.ticks[i] = 0;
    }
    reply.heading.sequence = request.heading.sequence;
    reply.count = count;
}

/* A repeated request means that its reply was lost. Its steps must not run twice. */
static void answer_steps(size_t length)
{
    if (request.heading.sequence != reply.heading.sequence) {
        run_steps((uint32_t)((length - sizeof(ko_heading)) / sizeof(ko_inputs)));
    }
    /* cppcheck-suppress comparePointers ; both lie within `reply` */
    ko_link_send(&reply, (size_t)((const char *)&reply.results[reply.count] - (const char *)&reply));
}

static void tell(uint32_t kind)
{
    const ko_heading heading = {ko_little_endian(kind), 0};
    ko_link_send(&heading, sizeof heading);
}

int main(void)
{
    bool started = false;
    ko_board_start();
    tell(KO_BOOTED);
    for (;;) {
        const size_t capacity = sizeof request.heading + sizeof request.inputs + KO_CHECKSUM_BYTES;
        const size_t length = ko_link_receive(&request, capacity);
        const uint32_t kind = length >= sizeof(ko_heading) ? ko_little_endian(request.heading.kind) : KO_DAMAGED;
        if (kind == KO_START) {
            start();
            started = true;
        } else if (kind == KO_STEPS && started) {
            answer_steps(length);
        } else {
            tell(kind == KO_STEPS ? KO_BOOTED : KO_DAMAGED);
        }
    }
}
