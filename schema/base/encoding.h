/* Base64, hex and big-endian integers. */
#pragma once

#include "schema/base/buf.h"

#define BASE64_VARIANT sodium_base64_VARIANT_ORIGINAL

/* The standard alphabet, padded, with one spelling for each value. */
void base64_add(struct buf *out, struct slice bytes);
bool base64_decode(struct slice text, struct buf *out);
/* False unless `text` holds exactly `size` bytes. */
bool base64_decode_exact(struct slice text, void *out, size_t size);
void hex_add(struct buf *out, struct slice bytes);

/* Write `size` bytes, most significant first, and give the address after them. */
static inline uint8_t *big_endian_put(uint8_t *out, uint64_t value, size_t size)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < size; i++)
		out[i] = (uint8_t)(value >> (8 * (size - 1 - i)));
	return out + size;
}

static inline uint64_t big_endian_get(const uint8_t *in, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | in[i];
	return value;
}

/* Take a number of `size` bytes, or of all that there are. */
uint64_t big_endian_take(struct slice *in, size_t size);

/* Unsigned LEB128, as protobuf has it. */
void varint_add(struct buf *out, uint64_t value);
bool varint_take(struct slice *in, uint64_t *ret);
/* Bytes after their length. */
void varint_add_bytes(struct buf *out, struct slice bytes);

static inline bool varint_take_bytes(struct slice *in, struct slice *ret)
{
	uint64_t len = 0;

	return varint_take(in, &len) && slice_take(in, len, ret);
}
