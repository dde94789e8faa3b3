/* The log's own records that bear on the chosen sessions, and none that speak only of others. */
#include "logd/index/index.h"
#include "logd/index/standing.h"
#include "replay/export/stages.h"
#include "schema/proof/fields.h"

struct search {
	struct export *export;
	struct catalog *catalog;
	struct ranges absent; /* erased records that the export shows */

	struct err *err;
	bool ok;
};

/* NULL if it is damaged, which verification has reported, or on failure. */
static const struct record *read_record(struct search *search, uint64_t seq)
{
	const struct record *record = NULL;
	struct err fault;

	if (store_record(search->catalog->store, seq, &record, &fault))
		return record;
	if (search->ok && fault.kind != ERR_DAMAGED) {
		*search->err = fault;
		search->ok = false;
	}
	return NULL;
}

/* 0 at the end, and after a failure. */
static uint64_t next_mark(struct search *search, uint8_t kind, uint64_t after)
{
	uint64_t seq = 0;

	search->ok =
		search->ok && catalog_next_mark(search->catalog, kind, after, &seq, search->err);
	return search->ok ? seq : 0;
}

static bool share_any(const struct ranges *some, const struct ranges *others)
{
	for (size_t i = 0; i < some->len; i++)
		if (ranges_touch(others, some->items[i].first, some->items[i].end))
			return true;
	return false;
}

/* Record 0 is always shown, so it stands for none. */
static void show_order(struct export *export, uint64_t seq)
{
	if (seq)
		ranges_add(&export->orders, seq, seq + 1);
}

static void find_holds(struct export *export)
{
	struct ranges sessions = {0};

	for (size_t i = 0; i < export->statement.sessions.len; i++)
		ranges_add(&sessions, export->statement.sessions.items[i].id,
			   export->statement.sessions.items[i].id + 1);
	for (size_t i = 0; i < export->terms.holds.len; i++) {
		const struct hold *hold = &export->terms.holds.items[i];

		if (!hold->everything && !share_any(&hold->sessions, &sessions))
			continue;
		show_order(export, hold->seq);
		show_order(export, hold->released);
	}
	ranges_free(&sessions);
}

static void find_removals(struct search *search)
{
	struct export *export = search->export;

	ranges_join(&search->absent, &export->statement.erased);
	for (size_t i = 0; i < export->senders.len; i++) {
		const struct range *range = &export->senders.items[i];

		for (uint64_t seq = range->first; seq < range->end; seq++) {
			const struct record *record = read_record(search, seq);

			if (record && record->erased)
				ranges_add(&search->absent, seq, seq + 1);
		}
	}
	for (size_t i = 0; i < export->terms.removals.len; i++) {
		const struct removal *removal = &export->terms.removals.items[i];
		const struct retention *policy = terms_policy(&export->terms, removal->seq);

		if (!share_any(&removal->records, &search->absent))
			continue;
		show_order(export, removal->seq);
		show_order(export, removal->done);
		if (removal->by_policy && policy)
			show_order(export, policy->seq);
	}
}

bool export_find_key_changes(struct catalog *catalog, uint64_t after, struct ranges *out,
			     struct err *err)
{
	bool ok = true;

	for (uint8_t kind = RECORD_HANDOVER; ok && kind <= RECORD_KEY_REVOKED; kind++)
		for (uint64_t seq = after;
		     (ok = catalog_next_mark(catalog, kind, seq, &seq, err)) && seq;)
			ranges_add(out, seq, seq + 1);
	return ok;
}

static void find_orders(struct search *search)
{
	struct export *export = search->export;

	/* Verification has reported an order that is damaged. */
	search->ok = search->ok &&
		     (standing_load(search->catalog->store, &export->terms, search->err) ||
		      (search->err->kind == ERR_DAMAGED && export->report.problems.len)) &&
		     export_find_key_changes(search->catalog, 0, &export->orders, search->err);
	find_holds(export);
	find_removals(search);
}

static int64_t time_of(struct search *search, uint64_t seq)
{
	const struct record *record = seq ? read_record(search, seq) : NULL;

	return record ? record->time : TIME_NONE;
}

static uint64_t last_mark(struct search *search, uint8_t kind, uint64_t before)
{
	uint64_t last = 0;

	search->ok = search->ok &&
		     index_last_mark(&search->catalog->store->db, kind, before, &last, search->err);
	/* The index leaves out the tail. */
	for (uint64_t seq = last; (seq = next_mark(search, kind, seq)) && seq < before;)
		last = seq;
	return last;
}

/* From the period's start on; without one, from when the first session opened. */
static bool in_period(struct search *search, int64_t start, int64_t from, int64_t to)
{
	int64_t end = search->export->plan->filter->to;

	return (to == TIME_NONE || to >= start) && (end == TIME_NONE || from <= end);
}

static void add_outage(struct search *search, int64_t start, struct range records, bool crashed)
{
	struct export *export = search->export;
	struct outage outage = {time_of(search, records.first), time_of(search, records.end),
				crashed};

	if (outage.from == TIME_NONE || !in_period(search, start, outage.from, outage.to))
		return;
	*LIST_PUSH(&export->outages) = outage;
	ranges_add(&export->uptime, records.first, records.first + 1);
	if (records.end)
		ranges_add(&export->uptime, records.end, records.end + 1);
}

static void find_outages(struct search *search, int64_t start)
{
	uint64_t stop = next_mark(search, RECORD_STOP, 0);
	uint64_t crash = next_mark(search, RECORD_UNCLEAN_STOP, 0);

	while (stop || crash) {
		if (stop && (!crash || stop < crash)) {
			uint64_t restart = next_mark(search, RECORD_START, stop);

			add_outage(search, start, (struct range){stop, restart}, false);
			stop = next_mark(search, RECORD_STOP, stop);
		} else {
			uint64_t began = last_mark(search, RECORD_START, crash);
			uint64_t beat = last_mark(search, RECORD_HEARTBEAT, crash);

			add_outage(search, start, (struct range){MAX(began, beat), crash}, true);
			crash = next_mark(search, RECORD_UNCLEAN_STOP, crash);
		}
	}
}

static void find_refusals(struct search *search, int64_t start)
{
	struct export *export = search->export;

	for (uint64_t seq = 0; (seq = next_mark(search, RECORD_REFUSAL, seq));) {
		const struct record *record = read_record(search, seq);

		if (!record || !in_period(search, start, record->time, record->time) ||
		    (record->sender && !ranges_have(&export->senders, record->sender)))
			continue;
		export->refusals++;
		if (!record->session)
			ranges_add(&export->uptime, seq, seq + 1);
	}
}

bool export_find_context(struct export *export, struct err *err)
{
	struct search search = {export, export->plan->catalog, .err = err, .ok = true};
	int64_t start = export->plan->filter->from;

	if (start == TIME_NONE && export->statement.sessions.len)
		start = time_of(&search, export->statement.sessions.items[0].id);
	find_orders(&search);
	find_outages(&search, start);
	find_refusals(&search, start);
	ranges_free(&search.absent);
	return search.ok;
}
