#include "replay/verify/statements.h"

#include "schema/proof/fields.h"
#include "schema/proof/statement.h"

/* One pass over the log settles this many, which bounds memory. */
#define CLAIMS_AT_ONCE 500000

struct export_claim {
	struct extent extent;
	uint64_t size;	 /* as of which it should hold */
	uint64_t record; /* the export record that says it */
};

struct batch {
	struct store *store;
	struct report *report;
	LIST(struct export_claim) claims;
	struct statement seen; /* the sessions that are claimed, as far as the pass has come */
	uint64_t first;
};

/* The value of a manifest's `session` field. */
static bool extent_parse(struct slice text, struct extent *ret)
{
	struct slice id;
	struct slice count;

	return slice_cut(&text, ' ', &id) && slice_cut(&text, ' ', &count) &&
	       slice_to_u64(id, &ret->id) && slice_to_u64(count, &ret->count) &&
	       slice_to_u64(text, &ret->last);
}

static int by_session(const void *left, const void *right)
{
	const struct export_claim *a = left;
	const struct export_claim *b = right;

	return (a->extent.id > b->extent.id) - (a->extent.id < b->extent.id);
}

static int by_size(const void *left, const void *right)
{
	const struct export_claim *a = left;
	const struct export_claim *b = right;

	if (a->size != b->size)
		return a->size > b->size ? 1 : -1;
	return by_session(left, right);
}

static void prepare(struct batch *batch)
{
	struct export_claim *claims = batch->claims.items;

	qsort(claims, batch->claims.len, sizeof(*claims), by_session);
	for (size_t i = 0; i < batch->claims.len; i++)
		if (!i || claims[i].extent.id != claims[i - 1].extent.id)
			LIST_PUSH(&batch->seen.sessions)->id = claims[i].extent.id;
	qsort(claims, batch->claims.len, sizeof(*claims), by_size);
}

static void settle(struct batch *batch, const struct export_claim *claim)
{
	const struct extent *said = &claim->extent;
	const struct extent *seen = LIST_FIND(&batch->seen.sessions, said->id);

	if ((seen->count != said->count || seen->last != said->last) &&
	    !ranges_touch(&batch->report->damaged, said->id, claim->size) &&
	    !ranges_touch(&batch->report->salvaged.lost, said->id, claim->size))
		report_problem(batch->report, "export", claim->record, claim->record + 1,
			       "this export says that session @%" PRIu64 " had %" PRIu64
			       " records ending at %" PRIu64 ", but it had %" PRIu64
			       " ending at %" PRIu64,
			       said->id, said->count, said->last, seen->count, seen->last);
}

/* Gives the number of claims that are now settled. */
static size_t settle_up_to(struct batch *batch, size_t settled, uint64_t size)
{
	while (settled < batch->claims.len && batch->claims.items[settled].size <= size)
		settle(batch, &batch->claims.items[settled++]);
	return settled;
}

/* Verification has just hashed these blocks in this snapshot, so they are only read. */
static bool run_batch(struct batch *batch, struct err *err)
{
	size_t settled = 0;
	bool ok = true;

	if (batch->claims.len)
		prepare(batch);
	for (uint64_t seq = batch->first;
	     ok && settled < batch->claims.len && seq < batch->report->records;) {
		const struct stored_block *stored = NULL;
		bool readable = store_block_unchecked(batch->store, seq, &stored, err);

		for (size_t i = 0; readable && i < stored->block.records.len; i++) {
			const struct record *record = &stored->block.records.items[i];

			settled = settle_up_to(batch, settled, record->seq);
			if (LIST_FIND(&batch->seen.sessions, record->session))
				statement_count(&batch->seen, record, BUNDLE_RECORD);
		}
		ok = (readable || err->kind == ERR_DAMAGED) &&
		     store_next_block(batch->store, seq, &seq, err);
	}
	if (ok)
		settle_up_to(batch, settled, UINT64_MAX);
	batch->claims.len = 0;
	batch->first = UINT64_MAX;
	statement_free(&batch->seen);
	return ok;
}

/* A readable export that admits to damage states only what it could read. A bundle has no excuse.
 */
static bool admits_damage(struct slice manifest)
{
	struct arena arena = {0};
	bool admits = fields_get(manifest, "problem", &arena).ptr &&
		      !slice_is(fields_get(manifest, "format", &arena), "bundle");

	arena_free(&arena);
	return admits;
}

static void gather(struct batch *batch, const struct record *record)
{
	struct export_claim claim = {.record = record->seq};
	bool sized =
		fields_get_count(record->payload, "size", &claim.size) && claim.size <= record->seq;
	struct slice rest = admits_damage(record->payload) ? (struct slice){0} : record->payload;
	struct slice value;

	while (fields_next_named(&rest, "session", &value)) {
		if (!sized || !extent_parse(value, &claim.extent)) {
			report_problem(batch->report, "export", record->seq, record->seq + 1,
				       "this export's statement is malformed");
			return;
		}

		batch->first = MIN(batch->first, claim.extent.id);
		*LIST_PUSH(&batch->claims) = claim;
	}
}

bool statements_check(struct store *store, const struct ranges *exports, struct report *report,
		      struct err *err)
{
	struct batch batch = {.store = store, .report = report, .first = UINT64_MAX};
	bool ok = true;

	for (size_t i = 0; i < exports->len; i++) {
		for (uint64_t seq = exports->items[i].first; ok && seq < exports->items[i].end;
		     seq++) {
			const struct stored_block *stored = NULL;

			ok = store_block_unchecked(store, seq, &stored, err);
			if (ok)
				gather(&batch, block_find(&stored->block, seq));
			ok = ok && (batch.claims.len < CLAIMS_AT_ONCE || run_batch(&batch, err));
		}
	}
	ok = ok && run_batch(&batch, err);
	statement_free(&batch.seen);

	free(batch.claims.items);
	return ok;
}
