#include "tui/cli/verifying.h"

#include "tui/cli/output.h"

const struct option verify_options[] = {
	{.name = "trust", .value = "FILE", .help = "The log's identity, from `tracewax trust`"},
	{.name = "checkpoint",
	 .value = "FILE",
	 .repeats = true,
	 .help = "One from `tracewax checkpoint`; may be repeated"},
	{.name = "max-unanchored",
	 .value = "N",
	 .help = "Exit 3 if more records lie past the last anchor"},
	{.name = "no-pin", .help = "Go by the files given, and not by this user's pin"},
	OPTION_JSON,
	{0},
};

static bool gather_anchors(struct call *call, struct anchors *anchors, struct err *err)
{
	const char *path = call_value(call, "trust");

	if (path && !anchors_add_trust_file(anchors, path, err))
		return false;
	for (size_t place = 0; (path = call_next_value(call, "checkpoint", &place));)
		if (!anchors_add_checkpoint_file(anchors, path, err))
			return false;
	anchors->limit_unanchored = call_flag(call, "max-unanchored");
	return call_count(call, "max-unanchored", &anchors->max_unanchored, err) &&
	       (call_flag(call, "no-pin") || anchors_add_pin(anchors, call->log, err));
}

static bool show_progress(void *context, const struct verify_step *step, struct err *err)
{
	(void)context, (void)err;
	progress_show("verifying", step->end, step->total);
	return true;
}

static void print_report(const struct report *report, const struct anchors *anchors,
			 struct buf *out)
{
	static const enum colour colours[] = {COLOUR_GREEN, COLOUR_YELLOW, COLOUR_RED};
	struct buf details = {0};

	output_colour(out, colours[report_verdict(report, anchors)]);
	report_headline(report, anchors, out);
	output_colour(out, COLOUR_NONE);
	buf_add_byte(out, '\n');
	report_details(report, anchors, &details);
	output_columns(out, buf_slice(&details));
	buf_free(&details);
}

enum status verify_and_report(struct call *call, verifier_fn *verifier)
{
	static const enum status statuses[] = {STATUS_DONE, STATUS_CAVEAT, STATUS_NO};
	struct anchors anchors = {0};
	struct report report = {0};
	struct buf out = {0};
	struct err err;

	if (call->args.len)
		call->log = call->args.items[0];
	bool ok = gather_anchors(call, &anchors, &err) &&
		  verifier(call->log, &anchors, show_progress, NULL, &report, &err);
	enum status status = ok ? statuses[report_verdict(&report, &anchors)] : fail(&err);

	if (ok && call_flag(call, "json"))
		report_json(&report, &anchors, &out);
	else if (ok)
		print_report(&report, &anchors, &out);
	output_flush(&out);
	buf_free(&out);
	report_free(&report);
	anchors_free(&anchors);
	return status;
}
