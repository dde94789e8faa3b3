/* Names the sessions that each problem touches. No verdict rests on this. */
#include "replay/verify/report.h"
#include "schema/base/encoding.h"
#include "schema/base/map.h"
#include "schema/proof/fields.h"

#define SESSIONS_LISTED 1000

static void add_session(struct report *report, struct problem *problem, struct map *places,
			uint64_t id, struct slice name)
{
	uint64_t *place = map_put(places, map_key(&id));

	if (!*place && problem->sessions.len == SESSIONS_LISTED) {
		problem->more_sessions++;
		*place = UINT64_MAX;
	} else if (!*place) {
		LIST_PUSH(&problem->sessions)->id = id;
		*place = problem->sessions.len;
	}
	if (*place <= problem->sessions.len && name.ptr &&
	    !problem->sessions.items[*place - 1].name.ptr)
		problem->sessions.items[*place - 1].name =
			arena_copy(&report->arena, slice_head(name, SESSION_NAME_MAX));
}

static void add_indexed(struct report *report, struct problem *problem, struct map *places,
			struct store *store, uint64_t first, uint64_t end)
{
	struct query opened = db_query(&store->db, "SELECT id, name FROM main.sessions "
						   "WHERE id >= ? AND id < ? LIMIT 1000000");
	struct query blocks =
		db_query(&store->db, "SELECT sessions FROM main.summaries "
				     "WHERE ?2 > ?1 + 1 AND first >= ?1 AND first < ?2");
	struct err ignored;

	query_int(&blocks, first);
	query_int(&blocks, end);
	while (!problem->more_sessions && query_row(&blocks)) {
		struct slice gaps = column_blob(&blocks, 0);

		for (uint64_t id = 0, gap = 0;
		     !problem->more_sessions && varint_take(&gaps, &gap);) {
			struct query name =
				db_query(&store->db, "SELECT name FROM main.sessions WHERE id = ?");

			query_int(&name, id += gap);
			if (query_row(&name))
				add_session(report, problem, places, id, column_blob(&name, 0));
			(void)!query_finish(&name, &ignored);
		}
	}
	query_int(&opened, first);
	query_int(&opened, end);
	while (query_row(&opened))
		add_session(report, problem, places, column_int(&opened, 0),
			    column_blob(&opened, 1));
	/* The index may be as damaged as the records. */
	(void)!query_finish(&blocks, &ignored);
	(void)!query_finish(&opened, &ignored);
}

static void add_recorded(struct report *report, struct problem *problem, struct map *places,
			 struct store *store)
{
	struct arena scratch = {0};
	struct err ignored;

	for (uint64_t seq = problem->first; seq < problem->end && !problem->more_sessions;) {
		const struct stored_block *stored = NULL;
		const struct record *record = NULL;
		bool readable = store_block_unchecked(store, seq, &stored, &ignored);

		for (uint64_t at = seq;
		     readable && at < problem->end && (record = block_find(&stored->block, at));
		     at++) {
			if (record->session)
				add_session(report, problem, places, record->session,
					    record->kind == RECORD_SESSION
						    ? fields_get(record->payload, "name", &scratch)
						    : (struct slice){0});
			arena_reset(&scratch);
		}
		if (!store_next_block(store, seq, &seq, &ignored))
			break;
	}
	arena_free(&scratch);
}

void report_find_sessions(struct report *report, struct store *store)
{
	for (size_t i = 0; i < report->problems.len; i++) {
		struct problem *problem = &report->problems.items[i];
		struct map places = {0};

		if (problem->first == problem->end || problem->sessions.len)
			continue;
		if (ranges_touch(&report->damaged, problem->first, problem->end))
			add_indexed(report, problem, &places, store, problem->first, problem->end);
		add_recorded(report, problem, &places, store);
		for (size_t at = 0; at < problem->sessions.len; at++) {
			uint64_t id = problem->sessions.items[at].id;

			if (!problem->sessions.items[at].name.ptr)
				add_indexed(report, problem, &places, store, id, id + 1);
		}
		map_free(&places);
	}
}
