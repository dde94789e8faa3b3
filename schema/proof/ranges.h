/* Sets of record numbers, written "4-9,12". */
#pragma once

#include "schema/base/buf.h"

struct range {
	uint64_t first, end;
};

/* Ranges in order, of which no two touch. Start one as {0}. */
struct ranges {
	struct range *items;
	size_t len, cap;
};

/* The place of the first range that ends at or after `seq`. */
size_t ranges_reaching(const struct ranges *ranges, uint64_t seq);
/* Adding is cheapest in rising order. */
void ranges_add(struct ranges *ranges, uint64_t first, uint64_t end);
void ranges_join(struct ranges *ranges, const struct ranges *more);
/* Raise `*seq` to the nearest number in the set. False if there is none. */
bool ranges_next(const struct ranges *ranges, uint64_t *seq);
/* Whether any number from `first` up to `end` is in the set. */
bool ranges_touch(const struct ranges *ranges, uint64_t first, uint64_t end);
/* Whether the two have a number in common. */
bool ranges_meet(const struct ranges *some, const struct ranges *others);
bool ranges_have(const struct ranges *ranges, uint64_t seq);
uint64_t ranges_count(const struct ranges *ranges);
/* Add to `out` what is in `ranges` and not in `other`. */
void ranges_subtract(const struct ranges *ranges, const struct ranges *other, struct ranges *out);
/* Add the written ranges, which must rise and stay below `limit`. */
bool ranges_parse(struct slice text, uint64_t limit, struct ranges *ranges);
void ranges_format(const struct ranges *ranges, struct buf *out);
void ranges_free(struct ranges *ranges);
