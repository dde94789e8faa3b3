#include "schema/proof/bundle.h"

#include <stdlib.h>

#include "schema/base/encoding.h"
#include "schema/proof/fields.h"

static void add_number(struct buf *out, uint64_t value, size_t size)
{
	big_endian_put(buf_reserve(out, size), value, size);
	out->len += size;
}

static size_t open_item(struct buf *out, enum bundle_tag tag)
{
	buf_add_byte(out, (uint8_t)tag);
	add_number(out, 0, 4);
	return out->len;
}

static void close_item(struct buf *out, size_t start)
{
	big_endian_put(out->ptr + start - 4, out->len - start, 4);
}

void bundle_put(struct buf *out, enum bundle_tag tag, struct slice body)
{
	size_t start = open_item(out, tag);

	buf_add(out, body);
	close_item(out, start);
}

void bundle_put_record(struct buf *out, enum bundle_tag tag, const struct record *record)
{
	size_t start = open_item(out, tag);

	add_number(out, record->session, 8);
	if (tag == BUNDLE_OTHER) {
		struct hash inner = record_inner(record);

		buf_add(out, hash_slice(&inner));
	} else {
		record_header(record, buf_reserve(out, RECORD_HEADER_SIZE));
		out->len += RECORD_HEADER_SIZE;
	}
	if (tag == BUNDLE_RECORD) {
		buf_add(out, slice_of(record->salt, SALT_SIZE));
		buf_add(out, record->payload);
	} else if (tag != BUNDLE_OTHER) {
		buf_add(out, hash_slice(&record->commitment));
	}
	close_item(out, start);
}

void bundle_put_gap(struct buf *out, const struct span *gap)
{
	size_t start = open_item(out, BUNDLE_GAP);

	add_number(out, gap->end, 8);
	span_encode(gap, out);
	close_item(out, start);
}

/* 0 if there are too few bytes, and then none are left. */
static uint64_t take_number(struct slice *in, size_t size)
{
	uint64_t value = in->len < size ? 0 : big_endian_get(in->ptr, size);

	*in = slice_from(*in, size);
	return value;
}

static bool take_hash(struct slice *in, struct hash *ret)
{
	struct slice bytes;

	return slice_take(in, HASH_SIZE, &bytes) && hash_from(bytes, ret);
}

static bool take_header(struct slice *in, struct record *record)
{
	record->kind = (uint8_t)take_number(in, 1);
	record->flags = (uint8_t)take_number(in, 1);
	record->format = (uint16_t)take_number(in, 2);
	record->seq = take_number(in, 8);
	record->time = (int64_t)take_number(in, 8);
	record->sender = take_number(in, 8);
	record->index = take_number(in, 8);
	record->source = take_number(in, 8);
	record->line = take_number(in, 8);
	return take_hash(in, &record->prev) && record->time >= 0;
}

bool bundle_take_record(enum bundle_tag tag, struct slice body, struct record *ret)
{
	uint8_t entry[RECORD_ENTRY_SIZE];
	struct slice salt;
	struct hash inner;

	*ret = (struct record){.session = take_number(&body, 8), .erased = tag != BUNDLE_RECORD};
	if (tag == BUNDLE_OTHER) {
		if (!hash_from(body, &inner))
			return false;
		record_entry(ret->session, inner, entry);
		ret->hash = tree_leaf_hash(slice_of(entry, sizeof(entry)));
		return true;
	}
	if (!take_header(&body, ret))
		return false;
	if (ret->erased) {
		if (!hash_from(body, &ret->commitment))
			return false;
	} else {
		if (!slice_take(&body, SALT_SIZE, &salt))
			return false;
		memcpy(ret->salt, salt.ptr, SALT_SIZE);
		ret->payload = body;
	}
	record_commit(ret);
	record_link(ret, ret->prev);
	return true;
}

bool bundle_take_gap(struct slice body, uint64_t first, struct span *ret)
{
	uint64_t end = take_number(&body, 8);

	if (end <= first || end > INT64_MAX)
		return false;
	span_start(ret, first);
	while (ret->end < end) {
		struct node node = {.first = ret->end, .level = tree_largest_level(ret->end, end)};

		if (!take_hash(&body, &node.hash))
			return false;
		span_add(ret, &node, NULL, NULL);
	}
	return !body.len;
}

static int by_id(const void *id, const void *extent)
{
	uint64_t left = *(const uint64_t *)id;
	uint64_t right = ((const struct extent *)extent)->id;

	return (left > right) - (left < right);
}

struct extent *statement_find(const struct statement *statement, uint64_t session)
{
	return statement->sessions.len
		       ? bsearch(&session, statement->sessions.items, statement->sessions.len,
				 sizeof(struct extent), by_id)
		       : NULL;
}

void statement_open(struct statement *statement, uint64_t session)
{
	LIST_PUSH(&statement->sessions)->id = session;
}

void statement_count(struct statement *statement, const struct record *record, enum bundle_tag tag)
{
	struct extent *extent = statement_find(statement, record->session);

	extent->count++;
	extent->last = record->seq;
	statement->records++;
	statement->last = MAX(statement->last, record->seq);
	if (tag != BUNDLE_RECORD)
		ranges_add(tag == BUNDLE_ERASED ? &statement->erased : &statement->withheld,
			   record->seq, record->seq + 1);
}

static void put_ranges(struct buf *out, const char *name, const struct ranges *ranges)
{
	if (!ranges->len)
		return;
	buf_printf(out, "%s ", name);
	ranges_format(ranges, out);
	buf_add_byte(out, '\n');
}

void statement_format(const struct statement *statement, struct buf *out)
{
	fields_put_count(out, "records", statement->records);
	if (statement->sessions.len)
		buf_printf(out, "range %" PRIu64 "-%" PRIu64 "\n", statement->sessions.items[0].id,
			   statement->last);
	put_ranges(out, "erased", &statement->erased);
	put_ranges(out, "withheld", &statement->withheld);
	for (size_t i = 0; i < statement->sessions.len; i++) {
		const struct extent *extent = &statement->sessions.items[i];

		buf_printf(out, "session %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", extent->id,
			   extent->count, extent->last);
	}
}

void statement_free(struct statement *statement)
{
	free(statement->sessions.items);

	ranges_free(&statement->erased);
	ranges_free(&statement->withheld);
	*statement = (struct statement){0};
}

bool extent_parse(struct slice text, struct extent *ret)
{
	struct slice id;
	struct slice count;

	return slice_cut(&text, ' ', &id) && slice_cut(&text, ' ', &count) &&
	       slice_to_u64(id, &ret->id) && slice_to_u64(count, &ret->count) &&
	       slice_to_u64(text, &ret->last);
}
