/* gzip and Zstandard, unpacked as they arrive and with their checksums checked. */
#pragma once

#include "schema/base/err.h"
#include "schema/base/slice.h"

#define UNPACK_TOO_DENSE \
	"it expands to more than 64 MiB plus 200 times its size; if you trust it, unpack it first"

struct unpacker;

/* The most that `packed` bytes may expand to. */
static inline uint64_t unpack_allowance(uint64_t packed)
{
	return 64 * MIB + 200 * packed;
}

/* NULL unless the input, whose first bytes these are, is compressed. */
struct unpacker *unpack_new(struct slice start);
/* Use up some of `*in`. `*ret` holds until the next call, and is empty once more is needed. */
MUST_USE bool unpack_next(struct unpacker *unpacker, struct slice *in, struct slice *ret,
			  struct err *err);
/* Fails if the input may not end here. */
MUST_USE bool unpack_finish(const struct unpacker *unpacker, struct err *err);
void unpack_free(struct unpacker *unpacker);
/* Whether these first bytes alone go past the allowance. */
bool unpack_is_bomb(struct slice start);
