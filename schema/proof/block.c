#include "schema/proof/block.h"

#include "schema/base/encoding.h"
#include "schema/proof/block_columns.h"

static const uint64_t column_max[COLUMNS] = {
	UINT8_MAX, UINT8_MAX, UINT16_MAX, INT64_MAX, INT64_MAX,		 INT64_MAX,
	INT64_MAX, INT64_MAX, INT64_MAX,  1,	     RECORD_PAYLOAD_MAX,
};

const struct record *block_find(const struct block *block, uint64_t seq)
{
	return seq >= block->first && seq < block_end(block)
		       ? &block->records.items[seq - block->first]
		       : NULL;
}

/* Take the next difference of each column, and add it to the value of the record before. */
static bool take_values(struct slice columns[static COLUMNS], uint64_t values[static COLUMNS])
{
#pragma GCC unroll 16
	for (enum column column = 0; column < COLUMNS; column++) {
		uint64_t delta = columns[column].len ? columns[column].ptr[0] : ONE_BYTE;

		if (delta < ONE_BYTE)
			columns[column] = slice_from(columns[column], 1);
		else if (!varint_take(&columns[column], &delta))
			return false;
		values[column] += delta & 1 ? ~(delta / 2) : delta / 2;
		if (values[column] > column_max[column])
			return false;
	}
	return true;
}

static bool add_record(struct block *block, const uint64_t *values, struct slice *contents)
{
	struct record *record = LIST_PUSH(&block->records);

	record->seq = block_end(block) - 1;
	record->kind = (uint8_t)values[COLUMN_KIND];
	record->flags = (uint8_t)values[COLUMN_FLAGS];
	record->format = (uint16_t)values[COLUMN_FORMAT];
	record->time = (int64_t)values[COLUMN_TIME];
	record->sender = values[COLUMN_SENDER];
	record->session = values[COLUMN_SESSION];
	record->index = values[COLUMN_INDEX];
	record->source = values[COLUMN_SOURCE];
	record->line = values[COLUMN_LINE];
	record->erased = values[COLUMN_ERASED];
	if (record->erased)
		return !values[COLUMN_LENGTH] &&
		       slice_take_copy(contents, &record->commitment, HASH_SIZE);
	return (block->seeded || slice_take_copy(contents, record->salt, SALT_SIZE)) &&
	       slice_take(contents, values[COLUMN_LENGTH], &record->payload);
}

bool block_decode(struct block *block, struct slice stored, uint64_t count, struct err *err)
{
	const size_t start = block->records.len;
	struct slice columns[COLUMNS];
	uint64_t values[COLUMNS] = {0};
	bool ok = true;

	if (!count || count > BLOCK_RECORDS_MAX - start)
		return err_set(err, ERR_DAMAGED, "a count of %" PRIu64 " records is impossible",
			       count);
	/* A column ends with its last varint, and a varint with its only byte below ONE_BYTE. */
	for (enum column column = 0; column < COLUMNS; column++) {
		columns[column] = stored;
		for (uint64_t left = count; left && stored.len; stored.ptr++, stored.len--)
			left -= stored.ptr[0] < ONE_BYTE;
	}
	for (uint64_t i = 0; ok && i < count; i++)
		ok = take_values(columns, values) && add_record(block, values, &stored);
	if (ok && !stored.len)
		return true;
	block->records.len = start;
	return err_set(err, ERR_DAMAGED, "the stored bytes are not %" PRIu64 " whole record%s",
		       count, plural(count));
}

void block_hash(struct block *block, struct span *span)
{
	for (size_t i = span->end - block->first; i < block->records.len; i++) {
		struct record *record = &block->records.items[i];

		if (block->seeded && !record->erased)
			record_derive_salt(record, block->seed);
		record->prev = i ? record[-1].hash : block->prev;
		record_hash(record);
		span_add_leaf(span, record->hash);
	}
}

void block_reset(struct block *block, uint64_t first)
{
	/* One huge record must not hold its memory for good. */
	if (block->body.cap > 32 * MIB)
		buf_free(&block->body);
	block->first = first;
	block->records.len = block->body.len = 0;
}

void block_free(struct block *block)
{
	free(block->records.items);
	buf_free(&block->body);
	*block = (struct block){0};
}
