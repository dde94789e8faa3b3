/* Names the sessions that each problem touches. No verdict rests on this. */
#include "replay/verify/report.h"
#include "schema/base/encoding.h"
#include "schema/proof/fields.h"

#define SESSIONS_LISTED 1000

struct search {
	struct store *store;
	struct problem *problem;
	struct arena *arena;
	struct ranges seen;
};

/* `record` is the session's first that was found, or NULL if only the index lists it. */
static void add_session(struct search *search, uint64_t id, const struct record *record)
{
	if (!id || ranges_have(&search->seen, id))
		return;
	struct query query =
		db_query(&search->store->db, "SELECT name FROM main.sessions WHERE id = ?");
	struct slice name = {0};
	struct err ignored;

	query_int(&query, id);
	if (record && record->kind == RECORD_SESSION)
		name = fields_get(slice_head(record->payload, 8 * KIB), "name", search->arena);
	if (!name.ptr && query_row(&query))
		name = arena_copy(search->arena,
				  slice_head(column_blob(&query, 0), SESSION_NAME_MAX));
	/* The index may be as damaged as the records. */
	(void)!query_finish(&query, &ignored);
	if (!record && !name.ptr)
		return;
	ranges_add(&search->seen, id, id + 1);
	if (search->problem->sessions.len == SESSIONS_LISTED)
		search->problem->more_sessions++;
	else
		*LIST_PUSH(&search->problem->sessions) =
			(struct affected){id, slice_head(name, SESSION_NAME_MAX)};
}

static void add_indexed(struct search *search, const struct problem *problem)
{
	struct query query = db_query(
		&search->store->db,
		"SELECT 0, sessions FROM main.summaries WHERE ?2 > ?1 + 1 AND first >= ?1 AND first < ?2 "
		"UNION ALL SELECT id, NULL FROM main.sessions WHERE id >= ?1 AND id < ?2 LIMIT 1000000");
	struct err ignored;

	query_int(&query, problem->first);
	query_int(&query, problem->end);
	while (query_row(&query)) {
		struct slice gaps = column_blob(&query, 1);

		add_session(search, column_int(&query, 0), NULL);
		for (uint64_t id = 0, gap = 0; !problem->more_sessions && varint_take(&gaps, &gap);)
			add_session(search, id += gap, NULL);
	}
	(void)!query_finish(&query, &ignored);
}

static void add_recorded(struct search *search, const struct problem *problem)
{
	const struct stored_block *stored = NULL;
	struct err ignored;

	for (uint64_t seq = problem->first; seq < problem->end && !problem->more_sessions;) {
		bool readable = store_block_unchecked(search->store, seq, &stored, &ignored);

		for (uint64_t at = seq;
		     readable && at < MIN(problem->end, block_end(&stored->block)); at++)
			add_session(search, block_find(&stored->block, at)->session,
				    block_find(&stored->block, at));
		if (!store_next_block(search->store, seq, &seq, &ignored))
			return;
	}
}

void report_find_sessions(struct report *report, struct store *store)
{
	for (size_t i = 0; i < report->problems.len; i++) {
		struct problem *problem = &report->problems.items[i];
		struct search search = {store, problem, .arena = &report->arena};

		if (problem->sessions.len)
			continue;
		if (ranges_touch(&report->damaged, problem->first, problem->end))
			add_indexed(&search, problem);
		add_recorded(&search, problem);
		ranges_free(&search.seen);
	}
}
