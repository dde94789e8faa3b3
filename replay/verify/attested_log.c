/* Checks the cosignatures and timestamps that a log stores. */
#include "logd/store/attestations.h"
#include "replay/verify/attested.h"
#include "schema/proof/fields.h"

/* One that the log does not continue is evidence, which an intruder forgot to remove. */
static bool is_of_this_history(struct store *store, struct report *report, struct slice bytes,
			       struct checkpoint *ret)
{
	const struct tree_source tree = store_tree(store);
	struct span span = {0};
	struct err ignored;

	if (!checkpoint_parse(bytes, ret, &ignored) || !ret->size ||
	    !checkpoint_is_from(ret, &report->trust.identity))
		report_problem(report, "signature", 0, 0,
			       "a stored cosignature or timestamp is not of this log");
	else if (ret->size > report->records || !span_extend(&span, ret->size, &tree, &ignored) ||
		 !hash_equal(span_root(&span), ret->root))
		report_problem(report, "rollback", 0, 0,
			       "the log does not continue the %" PRIu64
			       " records of a cosigned or timestamped checkpoint that it stores",
			       ret->size);
	else
		return true;
	return false;
}

static bool read_stored(struct store *store, const struct anchors *anchors, struct report *report,
			struct err *err)
{
	struct query query =
		db_query(&store->db,
			 "SELECT kind, body FROM main.attestations ORDER BY kind DESC, size DESC");
	struct checkpoint checkpoint;
	struct arena arena = {0};

	for (; !report->problems.len && query_row(&query); arena_reset(&arena)) {
		struct slice kind = column_blob(&query, 0);
		struct slice body = column_blob(&query, 1);

		report->cosignatures += slice_is(kind, ATTESTATION_COSIGNATURE);
		if (slice_is(kind, ATTESTATION_COSIGNATURE) &&
		    is_of_this_history(store, report, body, &checkpoint))
			attested_read_cosignatures(anchors, &checkpoint, report);
		if (slice_is(kind, ATTESTATION_TIMESTAMP) &&
		    is_of_this_history(store, report, fields_get(body, "checkpoint", &arena),
				       &checkpoint))
			attested_read_token(anchors, &checkpoint, fields_get(body, "token", &arena),
					    report);
	}
	arena_free(&arena);
	if (query_finish(&query, err))
		return true;
	if (err->kind == ERR_DAMAGED)
		report_problem(report, "database", 0, 0, "%s", err->text);
	return err->kind == ERR_DAMAGED;
}

bool attested_check(struct store *store, const struct anchors *anchors, struct report *report,
		    struct err *err)
{
	const struct stored_block *last = NULL;

	if (!read_stored(store, anchors, report, err) ||
	    !store_block_unchecked(store, report->records - 1, &last, err))
		return false;
	report->last_time = block_find(&last->block, report->records - 1)->time;
	report->witnessed_within =
		tlog_policy_witnessed(&anchors->policy, &report->cosignings).records;
	for (size_t i = 0; i < anchors->checkpoints.len; i++)
		attested_read_cosignatures(anchors, &anchors->checkpoints.items[i].checkpoint,
					   report);
	attested_conclude(anchors, &store->head, report);
	return true;
}
