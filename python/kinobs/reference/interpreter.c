/* Evaluates the instructions of a CasADi function. interpreter.py defines OPERATIONS and the codes before this text. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif
#define NONE (-1)
#define OPERANDS 3

typedef struct {
    int32_t code;
    int32_t operands[OPERANDS];
} node;

/* The slots of one instruction's operands and result. Before each run of one code stands {code, length}. */
typedef struct {
    uint32_t a, b, c, result;
} instruction;

/* Reads `count` lines such as "@5 = (@3*@4);". An operand becomes the line that last wrote its variable. The code is
 * NONE for all but the four basic operations. `writers` has room for `variables`. Returns the lines understood. */
EXPORT int32_t read_listing(const char *text, int32_t count, node nodes[], int32_t variables, int32_t writers[])
{
    for (int32_t line = 0; line < count; line++) {
        const char *start = text;
        int32_t written = NONE, found = 0;
        nodes[line] = (node){NONE, {NONE, NONE, NONE}};
        while (*text != '\n') {
            if (*text == '\0') {
                return line;
            }
            const int is_result = text == start;
            if (*text++ != '@') {
                continue;
            }
            int64_t variable = 0;
            while (*text >= '0' && *text <= '9' && variable < variables) {
                variable = 10 * variable + (*text++ - '0');
            }
            if (variable >= variables || found == 2) {
                return line;
            }
            if (is_result) {
                written = (int32_t)variable;
                continue;
            }
            nodes[line].operands[found++] = writers[variable];
            if (found == 1) {
                const char sign = *text;
                nodes[line].code = sign == '+' ? ADD : sign == '-' ? SUB : sign == '*' ? MUL : sign == '/' ? DIV : NONE;
            }
        }
        text++;
        if (written != NONE) {
            writers[written] = line;
        }
    }
    return count;
}

/* Value numbering: a node that repeats an earlier one gets the code NONE, and its readers read that one. The hash
 * table has `mask` + 1 entries, a power of two above `count`. It and `firsts` come filled with NONE. */
EXPORT void merge_repeats(int32_t count, node nodes[], int32_t firsts[], uint32_t mask, int32_t table[])
{
    for (int32_t i = 0; i < count; i++) {
        int32_t *const code = &nodes[i].code, *const operands = nodes[i].operands;
        const int32_t a = operands[0] == NONE ? NONE : firsts[operands[0]];
        const int32_t b = operands[1] == NONE ? NONE : firsts[operands[1]];
        const int swaps = (*code == ADD || *code == MUL) && a > b;
        operands[0] = swaps ? b : a;
        operands[1] = swaps ? a : b;
        firsts[i] = i;
        if (*code == NONE || *code == OUTPUT) {
            continue;
        }
        uint32_t place = (((uint32_t)operands[0] * 2654435761U + (uint32_t)operands[1]) * 2246822519U) >> 4 & mask;
        while (table[place] != NONE && memcmp(&nodes[table[place]], &nodes[i], sizeof(node))) {
            place = (place + 1U) & mask;
        }
        if (table[place] == NONE) {
            table[place] = i;
        } else {
            firsts[i] = table[place];
            nodes[i] = (node){NONE, {NONE, NONE, NONE}};
        }
    }
}

/* List scheduling: each run takes all instructions of one code whose operands are ready, so a branch is rare.
 * Nodes with the code NONE need no instruction. Those whose slot is NONE get one from `size` on, which is used again
 * after their last reader. `program` has room for 2 count + 1, and `scratch` is 9 count zeros. Returns the slots. */
EXPORT int32_t schedule(int32_t count, const node nodes[], int32_t slots[], int32_t size, instruction program[],
                        int32_t scratch[])
{
    int32_t *waiting = scratch, *readers = waiting + count, *first_edge = readers + count, *queued = first_edge + count;
    int32_t *spare = queued + count, *next_edge = spare + count;
    int32_t heads[CODES], tails[CODES], lengths[CODES] = {0}, spares = 0;
    const int32_t fixed = size;
#define ENQUEUE(i)                                                                                                     \
    do {                                                                                                               \
        const int32_t kind = nodes[i].code;                                                                            \
        *(lengths[kind]++ ? &queued[tails[kind]] : &heads[kind]) = (i);                                                \
        tails[kind] = (i);                                                                                             \
    } while (0)
    /* Edges count from 1, and link each node to its readers in their order. */
    for (int32_t i = count - 1; i >= 0; i--) {
        for (int32_t k = 0; k < OPERANDS && nodes[i].code != NONE; k++) {
            const int32_t source = nodes[i].operands[k], edge = OPERANDS * i + k + 1;
            if (source != NONE && nodes[source].code != NONE) {
                waiting[i]++;
                readers[source]++;
                next_edge[edge] = first_edge[source];
                first_edge[source] = edge;
            }
        }
    }
    for (int32_t i = 0; i < count; i++) {
        if (nodes[i].code != NONE && !waiting[i]) {
            ENQUEUE(i);
        }
    }
    for (;;) {
        int32_t code = 0;
        for (int32_t other = 1; other < CODES; other++) {
            code = lengths[other] > lengths[code] ? other : code;
        }
        instruction *run = program++;
        *run = (instruction){(uint32_t)code, 0U, 0U, 0U};
        if (!lengths[code]) {
            return size;
        }
        while (lengths[code]) {
            const int32_t i = heads[code];
            uint32_t places[OPERANDS] = {0U};
            heads[code] = queued[i];
            lengths[code]--;
            for (int32_t k = 0; k < OPERANDS; k++) {
                const int32_t source = nodes[i].operands[k];
                if (source != NONE) {
                    places[k] = (uint32_t)slots[source];
                    if (slots[source] >= fixed && !--readers[source]) {
                        spare[spares++] = slots[source];
                    }
                }
            }
            if (slots[i] == NONE) {
                slots[i] = spares ? spare[--spares] : size++;
            }
            *program++ = (instruction){places[0], places[1], places[2], (uint32_t)slots[i]};
            run->b++;
            for (int32_t edge = first_edge[i]; edge; edge = next_edge[edge]) {
                const int32_t reader = (edge - 1) / OPERANDS;
                if (!--waiting[reader]) {
                    ENQUEUE(reader);
                }
            }
        }
    }
}

EXPORT void evaluate(const instruction *program, double w[])
{
    while (program->b) {
        const uint32_t code = program->a;
        const instruction *end = program + 1 + program->b;
        program++;
        switch (code) {
#define OPERATION(number, formula)                                                                                     \
    case number:                                                                                                       \
        for (; program < end; program++) {                                                                             \
            const double a = w[program->a], b = w[program->b], c = w[program->c];                                      \
            w[program->result] = (formula);                                                                            \
            (void)b;                                                                                                   \
            (void)c;                                                                                                   \
        }                                                                                                              \
        break;
            OPERATIONS
        default:
            program = end;
        }
    }
}
