#include "tui/screen/roll.h"

#include <stdlib.h>

#include "replay/render/step.h"

#define PREVIEW_RECORDS_MAX 25000

void roll_refresh(struct roll *roll, const struct catalog *catalog)
{
	roll->generation = catalog->generation;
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
		LIST_PUSH(&roll->entries)->allowed = !filter_is_set(filter);
		*place = roll->entries.len;
	}
	struct roll_entry *entry = &roll->entries.items[*place - 1];

	if (entry->row.id && entry->row.records == row->records)
		return;
	keep_row(roll, entry, *row);
	entry->judged = entry->previewed = false;
	roll->judged = MIN(roll->judged, *place - 1);
}

static bool judge(struct roll *roll, struct catalog *catalog, const struct filter *filter,
		  struct roll_entry *entry, struct arena *scratch, struct err *err)
{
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
	return filter_allows_session(filter, catalog, &entry->row, &entry->allowed, err);
}

bool roll_work(struct roll *roll, struct catalog *catalog, const struct filter *filter,
	       int64_t deadline, struct err *err)
{
	struct arena scratch = {0};
	struct session_row row;
	bool ok = catalog_begin(catalog, err);

	if (!ok) {
		roll->before = 0;
		roll->judged = roll->entries.len;
		return false;
	}
	while (ok && roll_is_busy(roll) && time_monotonic() < deadline) {
		arena_reset(&scratch);
		if (!roll->before) {
			ok = judge(roll, catalog, filter, &roll->entries.items[roll->judged++],
				   &scratch, err);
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

static struct slice keep_summary(struct roll *roll, struct slice kept, const struct step *step)
{
	struct buf text = {0};

	if (step)
		step_summary(step, &text);
	kept = keep(roll, kept, buf_slice(&text));
	buf_free(&text);
	return kept;
}

void roll_preview(struct roll *roll, struct catalog *catalog, struct roll_entry *entry)
{
	struct timeline timeline = {0};
	const struct step *prompt = NULL;
	const struct step *answer = NULL;
	struct err ignored;

	entry->previewed = true;
	if (entry->row.records > PREVIEW_RECORDS_MAX ||
	    !timeline_load(&timeline, catalog, entry->row.id, &ignored)) {
		timeline_free(&timeline);
		return;
	}
	for (size_t i = 0; i < timeline.steps.len; i++) {
		const struct step *step = &timeline.steps.items[i];

		if (step->event.kind != EVENT_MESSAGE || (step->event.flags & EVENT_ROUTINE))
			continue;
		/* Harnesses wrap what they add to the user's turn in tags. */
		if (json_is(step->event.role, "user") &&
		    (!prompt || slice_starts(json_raw(prompt->event.text), SLICE("\"<"))))
			prompt = step;
		if (json_is(step->event.role, "assistant"))
			answer = step;
	}
	entry->prompt = keep_summary(roll, entry->prompt, prompt);
	entry->answer = keep_summary(roll, entry->answer, answer);
	entry->failed = timeline.failed > 0;
	timeline_free(&timeline);
}

void roll_free(struct roll *roll)
{
	free(roll->entries.items);
	map_free(&roll->places);
	arena_free(&roll->arena);
}
