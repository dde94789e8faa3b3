#include "schema/proof/ranges.h"

size_t ranges_reaching(const struct ranges *ranges, uint64_t seq)
{
	size_t low = 0, high = ranges->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].end < seq)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void ranges_add(struct ranges *ranges, uint64_t first, uint64_t end)
{
	if (first >= end)
		return;
	size_t at = ranges_reaching(ranges, first);
	size_t after = at;
	size_t len = ranges->len;

	for (; after < len && ranges->items[after].first <= end; after++) {
		first = MIN(first, ranges->items[after].first);
		end = MAX(end, ranges->items[after].end);
	}
	(void)LIST_PUSH(ranges);
	memmove(&ranges->items[at + 1], &ranges->items[after],
		(len - after) * sizeof(struct range));
	ranges->items[at] = (struct range){first, end};
	ranges->len = at + 1 + len - after;
}

bool ranges_touch(const struct ranges *ranges, uint64_t first, uint64_t end)
{
	size_t at = ranges_reaching(ranges, first + 1);

	return first < end && at < ranges->len && ranges->items[at].first < end;
}

bool ranges_meet(const struct ranges *some, const struct ranges *others)
{
	for (size_t i = 0; i < some->len; i++)
		if (ranges_touch(others, some->items[i].first, some->items[i].end))
			return true;
	return false;
}

bool ranges_have(const struct ranges *ranges, uint64_t seq)
{
	return ranges_touch(ranges, seq, seq + 1);
}

uint64_t ranges_count(const struct ranges *ranges)
{
	uint64_t count = 0;

	for (size_t i = 0; i < ranges->len; i++)
		count += ranges->items[i].end - ranges->items[i].first;
	return count;
}

bool ranges_parse(struct slice text, uint64_t limit, struct ranges *ranges)
{
	struct slice item;
	uint64_t least = 0;
	bool dangling = slice_ends(text, SLICE(","));

	while (slice_split(&text, ',', &item)) {
		struct slice from = item;
		uint64_t first = 0, last = 0;

		slice_cut(&item, '-', &from);
		if (!slice_to_u64(from, &first) || !slice_to_u64(item, &last) || first < least ||
		    last < first || last >= limit)
			return false;
		least = last + 1;
		ranges_add(ranges, first, least);
	}
	return !dangling;
}

void ranges_format(const struct ranges *ranges, struct buf *out)
{
	for (size_t i = 0; i < ranges->len; i++) {
		const struct range *range = &ranges->items[i];

		buf_printf(out, "%s%" PRIu64, i ? "," : "", range->first);
		if (range->end - range->first > 1)
			buf_printf(out, "-%" PRIu64, range->end - 1);
	}
}

void ranges_free(struct ranges *ranges)
{
	free(ranges->items);
	*ranges = (struct ranges){0};
}
