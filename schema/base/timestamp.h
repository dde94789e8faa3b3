/* Times are nanoseconds since 1970 UTC in an int64_t, and never pass through a double. */
#pragma once

#include "schema/base/text.h"

/* Zero stands for "not given", so that a zeroed struct has no time. */
#define TIME_NONE 0
#define TIME_MS INT64_C(1000000)
#define TIME_SECOND (1000 * TIME_MS)
#define TIME_DAY (86400 * TIME_SECOND)

int64_t time_now(void);
/* For measuring waits: it never steps back. */
int64_t time_monotonic(void);

/*
 * RFC 3339 and its common loosenings (a date alone, a space for the T, no seconds, +0100, no zone
 * meaning UTC), or a Unix number whose size tells s, ms, µs or ns. Years 1970 to 2261.
 */
bool time_parse(struct slice text, int64_t *ret);
/* "90s", "15m", "2h", "7d", "4w" */
bool time_parse_duration(struct slice text, int64_t *ret);

/* RFC 3339 in UTC, with as many groups of three decimals as it needs. */
struct short_text time_rfc3339(int64_t time);
/* strftime in the user's zone. */
struct short_text time_local(int64_t time, const char *format);
/* "250ms", "3.2s", "4m05s", "2h10m", "3d04h" */
struct short_text time_duration(int64_t span);
