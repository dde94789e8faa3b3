/* Unions and differences of sets of record numbers, and going through one. */
#include "schema/proof/ranges.h"

void ranges_join(struct ranges *ranges, const struct ranges *more)
{
	struct ranges later = {0};
	size_t ours = 0;

	if (!more->len)
		return;
	/* Set aside what lies behind the first new range, so that everything is added in order. */
	size_t kept = ranges_reaching(ranges, more->items[0].first);

	for (size_t i = kept; i < ranges->len; i++)
		*LIST_PUSH(&later) = ranges->items[i];
	ranges->len = kept;
	for (size_t theirs = 0; ours < later.len || theirs < more->len;) {
		bool ours_first =
			theirs == more->len ||
			(ours < later.len && later.items[ours].first < more->items[theirs].first);
		struct range next = ours_first ? later.items[ours++] : more->items[theirs++];

		ranges_add(ranges, next.first, next.end);
	}
	ranges_free(&later);
}

bool ranges_next(const struct ranges *ranges, uint64_t *seq)
{
	size_t at = ranges_reaching(ranges, *seq + 1);

	if (at < ranges->len)
		*seq = MAX(*seq, ranges->items[at].first);
	return at < ranges->len;
}

void ranges_subtract(const struct ranges *ranges, const struct ranges *other, struct ranges *out)
{
	for (size_t i = 0; i < ranges->len; i++) {
		struct range rest = ranges->items[i];

		for (size_t at = ranges_reaching(other, rest.first + 1);
		     at < other->len && other->items[at].first < rest.end; at++) {
			ranges_add(out, rest.first, other->items[at].first);
			rest.first = other->items[at].end;
		}
		ranges_add(out, rest.first, rest.end);
	}
}
