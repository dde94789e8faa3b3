#include "tui/screen/roll.h"

#include <stdlib.h>

/* A screen's worth, so that the first one is full however slow the machine. */
#define ROWS_AT_LEAST 64

void roll_refresh(struct roll *roll)
{
	roll->generation = roll->log->catalog->generation;
	roll->before = INT64_MAX;
}

void roll_rejudge(struct roll *roll)
{
	for (size_t i = 0; i < roll->entries.len; i++)
		roll->entries.items[i].judged = roll->entries.items[i].allowed = false;
	roll->judged = 0;
}

bool roll_is_busy(const struct roll *roll)
{
	return roll->before || roll->judged < roll->entries.len;
}

static struct slice keep(struct roll *roll, struct slice kept, struct slice text)
{
	if (!text.ptr)
		return text;
	return kept.ptr && slice_equal(kept, text) ? kept : arena_copy(&roll->arena, text);
}

static void keep_row(struct roll *roll, struct roll_entry *entry, struct session_row row)
{
	row.sandbox = keep(roll, entry->row.sandbox, row.sandbox);
	row.name = keep(roll, entry->row.name, row.name);
	row.alias = keep(roll, entry->row.alias, row.alias);
	entry->row = row;
}

static void take_row(struct roll *roll, const struct filter *filter, const struct session_row *row)
{
	uint64_t *place = map_put(&roll->places, map_key(&row->id));

	if (!*place) {
		LIST_PUSH(&roll->entries)->allowed = filter && !filter_is_set(filter);
		*place = roll->entries.len;
	}
	struct roll_entry *entry = &roll->entries.items[*place - 1];

	if (entry->row.id && session_was_erased(&entry->row, row))
		survey_doubt(&roll->log->survey, row->id);
	else if (entry->row.id && entry->row.records == row->records)
		return;
	keep_row(roll, entry, *row);
	entry->judged = false;
	roll->judged = MIN(roll->judged, *place - 1);
}

static bool judge(struct roll *roll, const struct filter *filter, struct roll_entry *entry,
		  struct arena *scratch, struct err *err)
{
	struct catalog *catalog = roll->log->catalog;
	struct session_row row;

	if (entry->judged)
		return true;
	entry->judged = true;
	if (!entry->row.counted) {
		if (!catalog_get(catalog, entry->row.id, scratch, &row, err))
			return false;
		if (row.id)
			keep_row(roll, entry, row);
	}
	return !filter || filter_allows_session(filter, catalog, &entry->row, &entry->allowed, err);
}

bool roll_work(struct roll *roll, const struct filter *filter, int64_t deadline, struct err *err)
{
	struct catalog *catalog = roll->log->catalog;
	struct arena scratch = {0};
	struct session_row row;
	bool ok = catalog_begin(catalog, err);

	if (!ok) {
		roll->before = 0;
		roll->judged = roll->entries.len;
		return false;
	}
	for (size_t done = 0; ok && roll_is_busy(roll); done++) {
		if (done >= (roll->before ? ROWS_AT_LEAST : 1) && time_monotonic() >= deadline)
			break;
		arena_reset(&scratch);
		if (!roll->before) {
			ok = judge(roll, filter, &roll->entries.items[roll->judged++], &scratch,
				   err);
			continue;
		}
		ok = catalog_next_uncounted(catalog, roll->before, true, &scratch, &row, err);
		roll->before = ok && row.id < roll->before ? row.id : 0;
		if (roll->before)
			take_row(roll, filter, &row);
	}
	catalog_end(catalog);
	arena_free(&scratch);
	return ok;
}

void roll_free(struct roll *roll)
{
	free(roll->entries.items);
	map_free(&roll->places);
	arena_free(&roll->arena);
}
