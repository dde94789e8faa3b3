#include <inttypes.h>

#include "logd/store/attestations.h"
#include "replay/session/timeline.h"
#include "schema/base/file.h"
#include "schema/proof/tlog_proof.h"
#include "tui/cli/commands.h"
#include "tui/cli/output.h"
#include "tui/cli/reading.h"

static bool find_record(struct reader *reader, const struct call *call, uint64_t *ret,
			struct err *err)
{
	struct timeline timeline = {0};
	uint64_t number = 0;

	if (call_flag(call, "record"))
		return call_count(call, "record", ret, err) &&
		       (*ret < reader->catalog->store->head.size ||
			err_set(err, ERR_USAGE, "the log's last record is %" PRIu64,
				reader->catalog->store->head.size - 1));
	bool ok = reader_load(reader, call->args.items[0], &timeline, &number, err) &&
		  (number ||
		   err_set(err, ERR_USAGE,
			   "name one step, as in %s:1; `tracewax export` proves whole sessions",
			   call->args.items[0])) &&
		  (timeline.steps.items[number - 1].record ||
		   err_set(err, ERR_DAMAGED, "that step's record is lost; run `tracewax verify`"));

	if (ok)
		*ret = timeline.steps.items[number - 1].record->seq;
	timeline_free(&timeline);
	return ok;
}

/* The one that the option names, or else the best that the log has of at least `size` records. */
static bool choose_checkpoint(struct store *store, const char *path, uint64_t size, struct buf *out,
			      struct err *err)
{
	return path ? anchors_read_checkpoint_of(store, path, out, err)
		    : attestations_best_checkpoint(store, size, out, err);
}

static bool prove_inclusion(struct reader *reader, const struct call *call, struct buf *out,
			    struct err *err)
{
	struct store *store = reader->catalog->store;
	const struct tree_source tree = store_tree(store);
	const struct record *record = NULL;
	struct buf checkpoint = {0};
	uint64_t seq = 0;
	bool ok = find_record(reader, call, &seq, err) &&
		  choose_checkpoint(store, call_value(call, "checkpoint"), seq + 1, &checkpoint,
				    err) &&
		  store_record(store, seq, &record, err);

	if (ok && record->erased)
		say("record %" PRIu64 " was erased, so the proof holds its header alone", seq);
	ok = ok &&
	     tlog_proof_make(out, record,
			     call_flag(call, "no-payload") ? DISCLOSE_COMMITMENT : DISCLOSE_PAYLOAD,
			     &tree, buf_slice(&checkpoint), err);
	buf_free(&checkpoint);
	return ok;
}

static bool prove_consistency(struct store *store, const struct call *call, struct buf *out,
			      struct err *err)
{
	const struct tree_source tree = store_tree(store);
	struct buf older = {0};
	struct buf newer = {0};
	bool ok = anchors_read_checkpoint_of(store, call_value(call, "since"), &older, err) &&
		  choose_checkpoint(store, call_value(call, "checkpoint"), store->head.size, &newer,
				    err) &&
		  consistency_file_make(out, buf_slice(&older), buf_slice(&newer), &tree, err);

	buf_free(&older);
	buf_free(&newer);
	return ok;
}

static enum status run(struct call *call)
{
	const char *path = call_value(call, "output");
	struct reader reader = {0};
	struct buf proof = {0};
	struct err err;

	if (call->args.len + call_flag(call, "record") + call_flag(call, "since") != 1) {
		say("prove takes one of SESSION:STEP, --record N and --since FILE");
		return STATUS_TROUBLE;
	}
	bool ok = reader_open(&reader, call, &err) && catalog_begin(reader.catalog, &err);

	if (ok) {
		struct store *store = reader.catalog->store;

		ok = (!store->head_fault.kind ||
		      err_set(&err, ERR_DAMAGED, "%s; run `tracewax verify`",
			      store->head_fault.text)) &&
		     (call_flag(call, "since") ? prove_consistency(store, call, &proof, &err)
					       : prove_inclusion(&reader, call, &proof, &err));
		catalog_end(reader.catalog);
	}
	if (ok && path && strcmp(path, "-") != 0)
		ok = file_replace(path, buf_slice(&proof), 0600, &err);
	else if (ok)
		output_flush_lines(&proof);
	buf_free(&proof);
	return reader_finish(&reader, ok, &err);
}

const struct command command_prove = {
	.name = "prove",
	.group = GROUP_PROVE,
	.summary = "Prove that one step is in the log, or that the log only grew",
	.usage = "SESSION:STEP | --record N [-o FILE]\n--since CHECKPOINT [-o FILE]",
	.description =
		"Writes a small file that `tracewax-verify FILE --trust TRUST` checks with no log\n"
		"at hand. For a step it is a C2SP tlog-proof that holds the step's whole record\n"
		"and no other. It uses the earliest checkpoint that the most witnesses cosigned,\n"
		"or else the newest.",
	.examples = "tracewax prove run-7:12 -o step.tlog-proof\n"
		    "tracewax prove --since monday.checkpoint -o grew.proof\n"
		    "tracewax-verify step.tlog-proof --trust agents.trust",
	.options =
		(const struct option[]){
			{.name = "record",
			 .value = "N",
			 .help = "A record by its number, in place of a step"},
			{.name = "no-payload",
			 .help = "Prove only its header: kind, time and session"},
			{.name = "since",
			 .value = "FILE",
			 .help = "Prove that the log continues this checkpoint"},
			{.name = "checkpoint", .value = "FILE", .help = "The one to prove against"},
			{.name = "output",
			 .letter = 'o',
			 .value = "FILE",
			 .help = "Default: stdout"},
			{0},
		},
	.max_args = 1,
	.run = run,
};
