#include "logd/index/digest.h"

#include <stdlib.h>

#include "logd/index/threads.h"
#include "schema/adapters/derive.h"
#include "schema/proof/fields.h"

static struct digest_part *part_for(struct digest *digest, const struct record *record)
{
	uint64_t *place = map_put(&digest->places, map_key(&record->session));

	if (!*place) {
		*LIST_PUSH(&digest->parts) = (struct digest_part){
			.row = {.id = record->session, .opened = record->time, .counted = true},
			.first_index = record->index,
			.in_order = true,
		};
		*place = digest->parts.len;
	}
	return &digest->parts.items[*place - 1];
}

static void count_event(struct session_row *row, const struct record *record,
			struct deriver *deriver)
{
	const struct adapter *adapter = adapter_by_number(record->format);

	if (!row->format)
		row->format = record->format;
	if (adapter && !adapter->stands_alone)
		row->counted = false;
	if (!row->counted)
		return;
	deriver->tally = row->tally;
	deriver_add(deriver, record);
	row->tally = deriver->tally;
}

static void note_threads(struct digest *digest, const struct record *record, struct map *noted)
{
	uint64_t keys[THREAD_KEYS_MAX];

	for (size_t i = threads_of_record(record, keys); i-- > 0;) {
		const struct digest_thread thread = {keys[i], record->session};

		if (!(*map_put(noted, slice_of(&thread, sizeof(thread))))++)
			*LIST_PUSH(&digest->threads) = thread;
	}
}

void digest_block(struct digest *digest, const struct block *block)
{
	struct deriver deriver = {0};
	struct map noted = {0};

	digest_free(digest);
	for (size_t i = 0; i < block->records.len; i++) {
		const struct record *record = &block->records.items[i];

		if (!record->session)
			continue;
		struct digest_part *part = part_for(digest, record);
		struct session_row *row = &part->row;

		part->in_order &= record->index == part->first_index + row->records;
		row->records++;
		row->last = record->time;
		if (record->kind == RECORD_SESSION && record->session == record->seq) {
			row->sender = record->sender;
			row->sandbox = fields_get(record->payload, "sandbox", &digest->names);
			row->name = fields_get(record->payload, "name", &digest->names);
		} else if (record->kind == RECORD_EVENT) {
			count_event(row, record, &deriver);
			note_threads(digest, record, &noted);
		}
	}
	deriver_free(&deriver);
	map_free(&noted);
}

const struct digest_part *digest_find(const struct digest *digest, uint64_t session)
{
	uint64_t place = map_get(&digest->places, map_key(&session));

	return place ? &digest->parts.items[place - 1] : NULL;
}

void digest_free(struct digest *digest)
{
	free(digest->parts.items);
	free(digest->threads.items);
	map_free(&digest->places);
	arena_free(&digest->names);
	*digest = (struct digest){0};
}
