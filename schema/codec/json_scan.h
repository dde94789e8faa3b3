/* The inner loops that the JSON reader's files share. */
#pragma once

#include "schema/base/base.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

static inline const uint8_t *json_skip_space(const uint8_t *at, const uint8_t *end)
{
	while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
		at++;
	return at;
}

/* The next quote, backslash or control byte, or `end`. */
static inline const uint8_t *json_find_special(const uint8_t *at, const uint8_t *end)
{
#ifdef __SSE2__
	for (; end - at >= 16; at += 16) {
		__m128i bytes = _mm_loadu_si128((const void *)at);
		__m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
					     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
		__m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
		unsigned found = (unsigned)_mm_movemask_epi8(_mm_or_si128(marks, controls));

		if (found)
			return at + __builtin_ctz(found);
	}
#endif
	while (at < end && *at != '"' && *at != '\\' && *at >= 0x20)
		at++;
	return at;
}

#ifdef __SSE2__
/* One bit for each of 64 bytes. */
struct json_marks {
	uint64_t quotes, backslashes, controls, letters_n;
};

static inline struct json_marks json_mark(const uint8_t *at)
{
	struct json_marks marks = {0};

#pragma GCC unroll 4
	for (unsigned i = 0; i < 64; i += 16) {
		__m128i bytes = _mm_loadu_si128((const void *)(at + i));
		__m128i low = _mm_min_epu8(bytes, _mm_set1_epi8(0x1f));

#define WHERE(other) ((uint64_t)(unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, other)) << i)
		marks.quotes |= WHERE(_mm_set1_epi8('"'));
		marks.backslashes |= WHERE(_mm_set1_epi8('\\'));
		marks.letters_n |= WHERE(_mm_set1_epi8('n'));
		marks.controls |= WHERE(low);
#undef WHERE
	}
	return marks;
}
#endif

/*
 * json_find_special for the inside of a string that has escapes. It may also pass over \n, \" and
 * \\, which logs are full of, and does so without a branch for each.
 */
static inline const uint8_t *json_find_rare(const uint8_t *at, const uint8_t *end)
{
#ifdef __SSE2__
	const uint64_t even = UINT64_C(0x5555555555555555);

	while (end - at >= 64) {
		const struct json_marks marks = json_mark(at);
		uint64_t slashes = marks.backslashes;
		/* Adding its first bit clears a run. In each run, every other backslash escapes. */
		uint64_t even_runs = slashes & ~(slashes + (slashes & ~(slashes << 1) & even));
		uint64_t escaping = (even_runs & even) | (slashes & ~even_runs & ~even);
		uint64_t escaped = escaping << 1;
		uint64_t rare = escaped & ~(marks.quotes | slashes | marks.letters_n);
		uint64_t stops = (marks.quotes & ~escaped) | marks.controls | rare >> 1;

		if (stops)
			return at + __builtin_ctzll(stops);
		at += 64 - (escaping >> 63);
	}
#endif
	return json_find_special(at, end);
}

/* The value of four hex digits, or -1. */
static inline int32_t json_hex4(const uint8_t *at)
{
	int32_t code = 0;

	for (size_t i = 0; i < 4; i++) {
		int32_t letter = at[i] | 0x20;

		if (at[i] >= '0' && at[i] <= '9')
			code = code * 16 + (at[i] - '0');
		else if (letter >= 'a' && letter <= 'f')
			code = code * 16 + (letter - 'a' + 10);
		else
			return -1;
	}
	return code;
}
