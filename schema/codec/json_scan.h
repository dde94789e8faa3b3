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
