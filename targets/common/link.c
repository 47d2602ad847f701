#include "ko_link.h"

#include <stdbool.h>

#include "ko_board.h"

enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };

/* The CRC-32 of any message followed by its own CRC-32. */
#define INTACT 0x2144DF1Cu

/* Bytes cross to the board in blocks, because each call is slow under an emulator. */
typedef struct {
    uint8_t bytes[1024];
    size_t count, taken;
} block;

static block incoming, outgoing;

static uint32_t crc32(const uint8_t *bytes, size_t count)
{
    uint32_t crc = ~0u;
    for (size_t i = 0; i < count; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = (crc >> 1) ^ ((crc & 1u) ? 0xEDB88320u : 0u);
        }
    }
    return ~crc;
}

static uint8_t take(void)
{
    if (incoming.taken == incoming.count) {
        incoming.count = ko_board_receive(incoming.bytes, sizeof incoming.bytes);
        incoming.taken = 0;
    }
    return incoming.bytes[incoming.taken++];
}

uint32_t ko_little_endian(uint32_t word)
{
    const uint8_t *const bytes = (const uint8_t *)&word;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

size_t ko_link_receive(void *message, size_t capacity)
{
    uint8_t *const bytes = message;
    size_t count = 0;
    bool escaped = false;
    for (uint8_t byte = take(); byte != END || count == 0; byte = take()) {
        if (byte != END && byte != ESCAPE) {
            if (count < capacity) {
                bytes[count] = !escaped ? byte : (byte == ESCAPED_END) ? END : ESCAPE;
            }
            count++;
        }
        escaped = byte == ESCAPE;
    }
    const bool intact = count > KO_CHECKSUM_BYTES && count <= capacity && crc32(bytes, count) == INTACT;
    return intact ? count - KO_CHECKSUM_BYTES : 0;
}

static void flush(void)
{
    ko_board_send(outgoing.bytes, outgoing.count);
    outgoing.count = 0;
}

static void put(uint8_t byte)
{
    if (outgoing.count == sizeof outgoing.bytes) {
        flush();
    }
    outgoing.bytes[outgoing.count++] = byte;
}

static void put_escaped(const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] == END || bytes[i] == ESCAPE) {
            put(ESCAPE);
            put(bytes[i] == END ? ESCAPED_END : ESCAPED_ESCAPE);
        } else {
            put(bytes[i]);
        }
    }
}

void ko_link_send(const void *message, size_t length)
{
    const uint32_t checksum = ko_little_endian(crc32(message, length));
    put(END); /* ends whatever noise came before */
    put_escaped(message, length);
    put_escaped((const uint8_t *)&checksum, sizeof checksum);
    put(END);
    flush();
}
