/* Writes a bundle as docs/format.md has it. Each item passes the verifier's rules before it is
 * written. */
#include <stdlib.h>

#include "logd/store/attestations.h"
#include "replay/export/stages.h"
#include "replay/verify/bundle_rules.h"
#include "schema/proof/fields.h"

/* A checkpoint to put in once the items have come as far as its size. */
struct due_checkpoint {
	uint64_t size;
	struct buf note;
};

struct bundler {
	struct export *export;
	struct store *store;
	LIST(struct due_checkpoint) due; /* by falling size, so that the next is the last */
	struct ranges shown;		 /* the log's own records that go in whole */
	uint64_t strict_from;
	struct buf token; /* a timestamp, to follow the checkpoint of this size */
	uint64_t token_size;
	struct span gap; /* the hidden records since the last item; it ends at the position */

	struct anchors no_anchors;
	struct report report;
	struct bundle_facts facts;
	struct bundle_rules rules;
	struct bundle_item item;
};

/* Check and pass on the item that starts at `start` of the output. */
static bool emit(struct bundler *bundler, size_t start, struct hash digest, struct err *err)
{
	struct outfile *file = bundler->export->file;

	bundler->item.tag = file->out.ptr[start];
	bundler->item.body = slice_from(buf_slice(&file->out), start + BUNDLE_FRAME_SIZE);
	bundle_rules_take(&bundler->rules, &bundler->item, digest);
	if (!bundler->report.problems.len)
		return outfile_drain(file, err);
	return err_set(err, ERR_DAMAGED,
		       "the log's damage would make the bundle fail its check (%.*s)",
		       SLICE_FMT(bundler->report.problems.items[0].text));
}

static bool end_gap(struct bundler *bundler, struct err *err)
{
	struct buf *out = &bundler->export->file->out;
	size_t start = out->len;

	if (!bundler->gap.len)
		return true;
	bundle_put_gap(out, &bundler->gap);
	span_start(&bundler->gap, bundler->gap.end);
	return emit(bundler, start, (struct hash){0}, err);
}

static bool put(struct bundler *bundler, enum bundle_tag tag, struct slice body, struct hash digest,
		struct err *err)
{
	struct buf *out = &bundler->export->file->out;

	if (!end_gap(bundler, err))
		return false;
	size_t start = out->len;

	bundle_put(out, tag, body);
	return emit(bundler, start, digest, err);
}

static bool put_record(struct bundler *bundler, enum bundle_tag tag, const struct record *record,
		       struct err *err)
{
	struct buf *out = &bundler->export->file->out;

	if (!end_gap(bundler, err))
		return false;
	size_t start = out->len;

	bundle_put_record(out, tag, record);
	span_start(&bundler->gap, record->seq + 1);
	return emit(bundler, start, (struct hash){0}, err);
}

/* Checkpoints of one size become one, with all of their signature lines. */
static void add_checkpoint(struct bundler *bundler, struct slice bytes)
{
	struct checkpoint checkpoint;
	struct err ignored;

	if (!checkpoint_parse(bytes, &checkpoint, &ignored))
		return;
	size_t at = bundler->due.len;

	while (at && bundler->due.items[at - 1].size < checkpoint.size)
		at--;
	if (!at || bundler->due.items[at - 1].size != checkpoint.size) {
		(void)LIST_PUSH(&bundler->due);
		struct due_checkpoint *checkpoint_due = &bundler->due.items[at];

		memmove(checkpoint_due + 1, checkpoint_due,
			(bundler->due.len - 1 - at) * sizeof(*checkpoint_due));
		*checkpoint_due = (struct due_checkpoint){.size = checkpoint.size};
		buf_add(&checkpoint_due->note, bytes);
		return;
	}
	note_merge(&bundler->due.items[at - 1].note, &checkpoint.note);
}

static uint64_t next_checkpoint(const struct bundler *bundler)
{
	return bundler->due.len ? bundler->due.items[bundler->due.len - 1].size : UINT64_MAX;
}

static bool pass_checkpoint(struct bundler *bundler, struct err *err)
{
	if (next_checkpoint(bundler) != bundler->gap.end)
		return true;
	struct buf *note = &bundler->due.items[--bundler->due.len].note;
	bool ok = put(bundler, BUNDLE_CHECKPOINT, buf_slice(note), (struct hash){0}, err);

	buf_free(note);
	return ok &&
	       (bundler->token_size != bundler->gap.end ||
		put(bundler, BUNDLE_TIMESTAMP, buf_slice(&bundler->token), (struct hash){0}, err));
}

static enum bundle_tag tag_for(const struct bundler *bundler, const struct record *record)
{
	const struct export *export = bundler->export;
	bool in_body = record->seq < export->size;

	if (ranges_have(&export->statement.withheld, record->seq))
		return BUNDLE_WITHHELD;
	if (ranges_have(&bundler->shown, record->seq) ||
	    (in_body && LIST_FIND(&export->statement.sessions, record->session)))
		return record->erased ? BUNDLE_ERASED : BUNDLE_RECORD;
	if (ranges_have(&export->uptime, record->seq))
		return BUNDLE_WITHHELD;
	return in_body && record->seq >= bundler->strict_from ? BUNDLE_OTHER : BUNDLE_GAP;
}

static bool put_block(struct bundler *bundler, uint64_t end, struct err *err)
{
	const struct stored_block *stored = NULL;
	uint64_t first = bundler->gap.end;

	if (!store_block(bundler->store, first, &stored, err) || stored->proof == PROOF_FAILED)
		return err_set(err, ERR_DAMAGED,
			       "a bundle needs records %" PRIu64 "-%" PRIu64
			       ", which are damaged and can prove nothing; the other formats can "
			       "include them marked",
			       first, end - 1);
	for (uint64_t seq = first; seq < MIN(end, block_end(&stored->block)); seq++) {
		const struct record *record = block_find(&stored->block, seq);
		enum bundle_tag tag = tag_for(bundler, record);

		if (tag == BUNDLE_GAP)
			span_add_leaf(&bundler->gap, record->hash);
		else if (!put_record(bundler, tag, record, err))
			return false;
		if (record->kind == RECORD_HANDOVER || record->kind == RECORD_KEY_REVOKED)
			add_checkpoint(bundler, buf_slice(&stored->checkpoint));
		if (!pass_checkpoint(bundler, err))
			return false;
	}
	return true;
}

/* Blocks that hold nothing to show are passed over by their stored nodes. */
static bool put_records(struct bundler *bundler, uint64_t until, struct err *err)
{
	const struct export *export = bundler->export;
	const struct tree_source tree = store_tree(bundler->store);
	bool ok = true;

	for (uint64_t first = 0, end = 0; ok && (first = bundler->gap.end) < until;) {
		export->plan->progress("writing", first, until);
		if (!store_next_block(bundler->store, first, &end, err))
			return false;
		end = MIN(end, until);
		if (ranges_touch(&export->blocks, first, end) ||
		    ranges_touch(&bundler->shown, first, end) ||
		    ranges_touch(&export->uptime, first, end) || next_checkpoint(bundler) < end ||
		    (first < export->size && end > bundler->strict_from))
			ok = put_block(bundler, end, err);
		else
			ok = span_extend(&bundler->gap, end, &tree, err) &&
			     pass_checkpoint(bundler, err);
	}
	return ok && end_gap(bundler, err);
}

/* Damage that took a session's last records leaves no gap in those that remain. */
static bool check_ends(const struct export *export, struct err *err)
{
	struct arena arena = {0};
	struct session_row row;
	bool ok = true;

	for (size_t i = 0; ok && export->report.problems.len && i < export->statement.sessions.len;
	     i++) {
		const struct extent *extent = &export->statement.sessions.items[i];

		ok = catalog_next_uncounted(export->plan->catalog, extent->id - 1, false, &arena,
					    &row, err) &&
		     (row.records == extent->count ||
		      err_set(err, ERR_DAMAGED,
			      "records of session @%" PRIu64
			      " are lost, so a bundle cannot show it "
			      "whole; the other formats can include it marked",
			      extent->id));
		arena_reset(&arena);
	}
	arena_free(&arena);
	return ok;
}

/* Gives its size, or 0 if it is not of this log's history up to `most` records. */
static uint64_t add_outside_checkpoint(struct bundler *bundler, struct slice bytes, uint64_t most)
{
	struct checkpoint checkpoint;
	struct err ignored;

	if (!checkpoint_parse(bytes, &checkpoint, &ignored) || !checkpoint.size ||
	    checkpoint.size > most ||
	    !checkpoint_is_from(&checkpoint, &bundler->store->trust.identity) ||
	    !store_extends(bundler->store, &checkpoint))
		return 0;
	add_checkpoint(bundler, bytes);
	return checkpoint.size;
}

/* The earliest word of others that covers the sessions dates them best. */
static bool add_attestations(struct bundler *bundler, struct err *err)
{
	const struct export *export = bundler->export;
	uint64_t wanted = export->statement.last + 1;
	struct arena arena = {0};
	struct buf body = {0};
	bool ok = attestations_nearest_cosigned(bundler->store, wanted, &body, err);

	if (ok)
		add_outside_checkpoint(bundler, buf_slice(&body), export->size);
	ok = ok && attestations_nearest_timestamp(bundler->store, wanted, &body, err);
	if (ok) {
		bundler->token_size = add_outside_checkpoint(
			bundler, fields_get(buf_slice(&body), "checkpoint", &arena), export->size);
		buf_set(&bundler->token, fields_get(buf_slice(&body), "token", &arena));
	}
	arena_free(&arena);
	buf_free(&body);
	return ok;
}

static bool write_body(struct export *export, struct err *err)
{
	const struct export_plan *plan = export->plan;
	struct bundler *bundler = mem_zeroed(1, sizeof(*bundler));
	bool strict = export_is_strict(export) && export->statement.sessions.len;

	export->state = bundler;
	bundler->export = export;
	bundler->store = plan->catalog->store;
	bundler->strict_from = strict ? export->statement.sessions.items[0].id : UINT64_MAX;
	bundler->rules.anchors = &bundler->no_anchors;
	bundler->rules.report = &bundler->report;
	bundler->rules.facts = &bundler->facts;
	ranges_add(&bundler->shown, 0, 1);
	ranges_join(&bundler->shown, &export->senders);
	ranges_join(&bundler->shown, &export->orders);
	if (!plan->writer)
		add_checkpoint(bundler, buf_slice(&bundler->store->head_bytes));
	for (size_t i = 0; i < plan->carried->checkpoints.len; i++)
		add_outside_checkpoint(bundler, plan->carried->checkpoints.items[i].bytes,
				       export->size);
	buf_add_str(&export->file->out, BUNDLE_MAGIC);
	return check_ends(export, err) && add_attestations(bundler, err) &&
	       put_records(bundler, export->size, err);
}

/* From a new snapshot, which has the export record and whatever came before it. */
static bool write_trailer(struct bundler *bundler, struct err *err)
{
	const struct export *export = bundler->export;
	struct catalog *catalog = export->plan->catalog;

	struct buf cosigned = {0};
	struct checkpoint checkpoint;

	if (!catalog_begin(catalog, err))
		return false;
	bool ok = export_find_key_changes(catalog, export->size - 1, &bundler->shown, err);
	ranges_add(&bundler->shown, export->record, export->record + 1);
	add_checkpoint(bundler, buf_slice(&export->checkpoint));
	ok = ok &&
	     attestations_nearest_cosigned(bundler->store, export->record + 1, &cosigned, err);
	/* If the log grew before the witnesses saw it, their checkpoint lies past the bundle's end.
	 */
	if (ok && checkpoint_parse(buf_slice(&cosigned), &checkpoint, err) &&
	    checkpoint.size == export->record + 1)
		add_checkpoint(bundler, buf_slice(&cosigned));
	ok = ok && put_records(bundler, export->record + 1, err);
	buf_free(&cosigned);
	catalog_end(catalog);
	return ok;
}

static bool seal(struct export *export, struct err *err)
{
	struct bundler *bundler = export->state;

	if (!put(bundler, BUNDLE_MANIFEST, buf_slice(&export->manifest), export->digest, err) ||
	    (export->record && !write_trailer(bundler, err)))
		return false;
	export->holds_revoked = ranges_meet(&export->report.revoked, &bundler->rules.held);
	struct hash digest = outfile_digest(export->file);

	return put(bundler, BUNDLE_END, hash_slice(&digest), digest, err);
}

static void free_bundler(void *state)
{
	struct bundler *bundler = state;

	for (size_t i = 0; i < bundler->due.len; i++)
		buf_free(&bundler->due.items[i].note);
	free(bundler->due.items);
	buf_free(&bundler->token);
	ranges_free(&bundler->shown);
	bundle_rules_free(&bundler->rules);
	statement_free(&bundler->facts.statement);
	report_free(&bundler->report);
	free(bundler);
}

const struct exporter exporter_bundle = {
	.name = "bundle",
	.finish = write_body,
	.seal = seal,
	.free = free_bundler,
};
