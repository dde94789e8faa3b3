/* Borrowed, counted bytes that may hold NUL. */
#pragma once

#include <string.h>

#include "schema/base/base.h"

struct slice {
	const uint8_t *ptr;
	size_t len;
};

#define SLICE(literal) ((struct slice){(const uint8_t *)("" literal), sizeof(literal) - 1})
/* The arguments for "%.*s". Stops at a NUL, so it is for messages and never for evidence. */
#define SLICE_FMT(s) (int)MIN((s).len, 4096), (s).ptr ? (const char *)(s).ptr : ""
#define SLICE_NOT_FOUND SIZE_MAX

static inline struct slice slice_of(const void *ptr, size_t len)
{
	return (struct slice){ptr, len};
}

/* NULL gives the empty slice. */
static inline struct slice slice_str(const char *text)
{
	return slice_of(text, text ? strlen(text) : 0);
}

static inline bool slice_equal(struct slice a, struct slice b)
{
	return a.len == b.len && (!a.len || (a.ptr && b.ptr && a.ptr[0] == b.ptr[0] &&
					     memcmp(a.ptr, b.ptr, a.len) == 0));
}

static inline bool slice_is(struct slice a, const char *text)
{
	return slice_equal(a, slice_str(text));
}

/* `words` ends in NULL. */
static inline bool slice_is_any(struct slice a, const char *const *words)
{
	while (*words && !slice_is(a, *words))
		words++;
	return *words != NULL;
}

/* The first `n` bytes, or all if there are fewer. */
static inline struct slice slice_head(struct slice in, size_t n)
{
	return slice_of(in.ptr, MIN(n, in.len));
}

/* What follows the first `n` bytes. */
static inline struct slice slice_from(struct slice in, size_t n)
{
	n = MIN(n, in.len);
	return n ? slice_of(in.ptr + n, in.len - n) : in;
}

static inline bool slice_starts(struct slice in, struct slice prefix)
{
	return slice_equal(slice_head(in, prefix.len), prefix);
}

/* `prefixes` ends in NULL. */
static inline bool slice_starts_any(struct slice in, const char *const *prefixes)
{
	while (*prefixes && !slice_starts(in, slice_str(*prefixes)))
		prefixes++;
	return *prefixes != NULL;
}

static inline bool slice_ends(struct slice in, struct slice suffix)
{
	return in.len >= suffix.len && slice_equal(slice_from(in, in.len - suffix.len), suffix);
}

/* Move the first `n` bytes of `*in` to `*ret`. False, and nothing moved, if it is shorter. */
static inline bool slice_take(struct slice *in, size_t n, struct slice *ret)
{
	if (n > in->len)
		return false;
	*ret = slice_head(*in, n);
	*in = slice_from(*in, n);
	return true;
}

/* Like slice_take, but copying to `out`. */
bool slice_take_copy(struct slice *in, void *out, size_t size);
/* Copy all of `in` to `out`. False unless it has just `size` bytes. */
bool slice_copy(struct slice in, void *out, size_t size);
/* Drop `prefix` from `*in` if it starts with it. */
bool slice_skip(struct slice *in, struct slice prefix);
/* Move what precedes the first `mark` to `*ret` and drop the mark. False if there is none. */
bool slice_cut(struct slice *in, uint8_t mark, struct slice *ret);
/* Like slice_cut, but the last part needs no mark. False once `*in` is empty. */
bool slice_split(struct slice *in, uint8_t mark, struct slice *ret);
size_t slice_find(struct slice in, struct slice needle);

static inline bool slice_has(struct slice in, const char *text)
{
	return slice_find(in, slice_str(text)) != SLICE_NOT_FOUND;
}

/* Like slice_find, but taking ASCII letters of either case as equal. */
size_t slice_find_folded(struct slice in, struct slice needle);
/* Without leading and trailing space, tab, CR and LF. */
struct slice slice_trim(struct slice in);
/* A decimal number with no sign and no leading zero. */
bool slice_to_u64(struct slice in, uint64_t *ret);
