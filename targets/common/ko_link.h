/* Frames over the board's byte stream: a message and its CRC-32, little-endian, in SLIP framing (RFC 1055). */
#ifndef KO_LINK_H
#define KO_LINK_H

#include <stddef.h>
#include <stdint.h>

#define KO_CHECKSUM_BYTES 4u

/* Converts between the processor's byte order and little-endian, either way. */
uint32_t ko_little_endian(uint32_t word);

/* Waits for a frame. Returns the message's length, or 0 if the frame was damaged.
 * The capacity must hold the checksum too. */
size_t ko_link_receive(void *message, size_t capacity);

void ko_link_send(const void *message, size_t length);

#endif
