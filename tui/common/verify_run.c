/* Verifying one log, bundle or proof, with colour, progress and --ask. */
#include "tui/common/verify_run.h"
#include "logd/witness/fetch.h"
#include "replay/verify/audit.h"
#include "replay/verify/bundle.h"
#include "schema/codec/json_write.h"
#include "tui/cli/output.h"

bool verify_show_progress(void *context, const struct verify_range *range, struct err *err)
{
	(void)context, (void)err;
	progress_show("verifying", range->end, range->total);
	return true;
}

static void take_answer(void *context, size_t witness, struct slice checkpoint,
			const struct err *why)
{
	struct anchors *anchors = context;
	char *from = mem_printf("the answer of the witness %s",
				anchors->policy.names.items[witness].name);
	struct err fault;

	if (!why && anchors_add_checkpoint(anchors, checkpoint, from, &fault)) {
		anchors->checkpoints.items[anchors->checkpoints.len - 1].doubtful =
			anchors->policy_is_own;
		anchors->answered |= policy_bit(witness);
	} else {
		buf_add_byte(&anchors->unanswered, '\t');
		text_escape(&anchors->unanswered,
			    slice_str(anchors->policy.names.items[witness].name));
		buf_add_str(&anchors->unanswered, " gave no checkpoint: ");
		text_escape(&anchors->unanswered, slice_str(why ? why->text : fault.text));
		buf_add_byte(&anchors->unanswered, '\n');
	}
	free(from);
}

static bool ask_witnesses(const char *dir, struct anchors *anchors, struct err *err)
{
	struct store *store = NULL;
	struct vkey log;

	if (bundle_is(dir))
		return err_set(err, ERR_USAGE,
			       "--ask is for a log; a bundle carries its own cosignatures");
	if (!anchors->policy_path)
		return err_set(err, ERR_USAGE,
			       "--ask needs --policy FILE, which names the witnesses");
	if (anchors->identities.len) {
		log = anchors->identities.items[0].trust.identity;
	} else {
		bool ok = store_open(dir, &store, err) && store_begin(store, err);

		if (ok)
			log = store->trust.identity;
		store_close(store);
		if (!ok)
			return err_wrap(err, "give --trust FILE, to say which log to ask about");
	}
	anchors->asked = true;
	witnesses_fetch(&anchors->policy, UINT64_MAX, &log, take_answer, anchors);
	return true;
}

static bool check(const struct verify_request *request, struct anchors *anchors,
		  struct report *report, struct err *err)
{
	return (!request->ask || ask_witnesses(request->path, anchors, err)) &&
	       audit_log(request->path, anchors, verify_show_progress, NULL, report, err);
}

static void add_words(const struct verify_result *result, struct buf *out)
{
	static const enum colour colours[] = {COLOUR_GREEN, COLOUR_YELLOW, COLOUR_RED,
					      COLOUR_YELLOW};
	bool caveat = result->verdict == VERDICT_INTACT && report_has_past(&result->report);

	output_colour(out, caveat ? COLOUR_YELLOW : colours[result->verdict]);
	buf_add(out, buf_slice(&result->headline));
	output_colour(out, COLOUR_NONE);
	buf_add_byte(out, '\n');
	output_columns(out, buf_slice(&result->details));
}

enum status verify_and_print(const struct call *call, struct verify_totals *totals)
{
	struct verify_request request = anchor_options_request(call, call->log);
	struct verify_result result = {0};
	struct buf out = {0};
	struct err err;

	request.path_is_argument = call->args.len > 0;
	request.acknowledge = call_value(call, "acknowledge");
	request.ask = call_flag(call, "ask");
	request.payload = call_value(call, "payload");
	bool ok = verify_request_run(&request, check, &result, &err);
	enum status status = ok ? (enum status)verify_result_status(&result) : fail(&err);

	if (ok && request.json) {
		buf_add(&out, buf_slice(&result.json));
		if (totals)
			json_put_string(&out, "log", slice_str(call->log));
		buf_add_str(&out, "}\n");
	} else if (ok) {
		if (totals) {
			text_escape(&out, slice_str(call->log));
			buf_add_str(&out, ": ");
		}
		add_words(&result, &out);
	}
	/* A bundle cannot tell whether an erasure has been completed since. */
	const bool erasing =
		status == STATUS_DONE && result.report.pending && !result.report.bundle;

	if (totals) {
		totals->erasing += erasing;
		totals->doubtful += ok && result.verdict == VERDICT_DOUBTFUL;
		totals->records += result.report.records;
		totals->anchored += result.report.anchored;
		totals->erased += result.report.erased;
		totals->revoked += ranges_count(&result.report.revoked);
		totals->revocations += result.report.revocations;
		totals->salvaged += result.report.salvaged.identity.len > 0;
	}
	output_finish(&out);
	if (erasing)
		say("WARNING: %s: an erasure is pending, so its records may still be in the file; run `tracewax erase --finish`",
		    call->log);
	verify_result_free(&result);
	verify_request_free(&request);
	return erasing && !totals ? STATUS_CAVEAT : status;
}
