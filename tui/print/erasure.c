#include "tui/print/erasure.h"

#include "tui/common/authority_key.h"
#include "tui/print/json.h"

#define SESSIONS_SHOWN 40

void erasure_add_plan(struct buf *out, const struct erase_plan *plan)
{
	uint64_t count = ranges_count(&plan->records);

	buf_printf(out, "To erase: %s\n", text_amount(count, "record").text);
	for (size_t i = 0; i < MIN(plan->sessions.len, SESSIONS_SHOWN); i++) {
		const struct planned_session *part = &plan->sessions.items[i];

		buf_printf(out, "  @%" PRIu64 " ", part->id);
		text_clip(out, part->name, 60);
		buf_add_str(out, part->whole ? ": the whole session" : ":");
		if (!part->whole && part->steps.len) {
			buf_printf(out, " step%s ", plural(ranges_count(&part->steps)));
			ranges_format(&part->steps, out);
		}
		if (!part->whole && part->renamed)
			buf_add_str(out, " (and its name)");
		if (part->quoting)
			buf_printf(out, " (with %" PRIu64 " other record%s that repeat it)",
				   part->quoting, plural(part->quoting));
		if (part->results)
			buf_printf(out, " (with %" PRIu64 " result%s of calls that hold the text)",
				   part->results, plural(part->results));
		if (part->hold)
			buf_printf(out, " (UNDER HOLD %" PRIu64 ")", part->hold);
		else if (part->early)
			buf_add_str(out, part->was_held ? " (EARLY: a hold once covered it)"
							: " (EARLY: inside the retention period)");
		if (part->remaining.len) {
			buf_printf(out, "\n    remaining: step%s ",
				   plural(ranges_count(&part->remaining)));
			ranges_format(&part->remaining, out);
			buf_printf(out, "; see `tracewax show @%" PRIu64 "`", part->id);
		}
		buf_add_byte(out, '\n');
	}
	if (plan->sessions.len > SESSIONS_SHOWN)
		buf_printf(out, "  and %zu more sessions (see --json)\n",
			   plan->sessions.len - SESSIONS_SHOWN);
	if (plan->own_records)
		buf_printf(
			out,
			"  %" PRIu64
			" of the log's own records, which name that content or contain its hash\n",
			plan->own_records);
}

void erasure_print_json(const struct erase_plan *plan, struct erasure_outcome outcome)
{
	struct buf out = {0};

	buf_add_byte(&out, '{');
	json_put_count(&out, "records", ranges_count(&plan->records));
	json_put_ranges(&out, "ranges", &plan->records);
	json_put_ranges(&out, "out_of_reach_ranges", &plan->out_of_reach);
	json_put_ranges(&out, "other_case_ranges", &plan->other_case);
	if (plan->hold)
		json_put_count(&out, "hold", plan->hold);
	buf_add_str(&out, ",\"sessions\":[");
	for (size_t i = 0; i < plan->sessions.len; i++) {
		const struct planned_session *part = &plan->sessions.items[i];

		json_add_comma(&out);
		buf_add_byte(&out, '{');
		json_put_count(&out, "id", part->id);
		json_put_string(&out, "session", part->name);
		json_put_bool(&out, "whole", part->whole);
		json_put_ranges(&out, "step_ranges", &part->steps);
		json_put_ranges(&out, "remaining_step_ranges", &part->remaining);
		if (part->hold)
			json_put_count(&out, "hold", part->hold);
		else if (part->early)
			json_put_string(&out, "early",
					part->was_held ? SLICE("after_release")
						       : SLICE("in_retention"));
		buf_add_byte(&out, '}');
	}
	buf_add_byte(&out, ']');
	json_put_bool(&out, "complete", outcome.complete);
	if (outcome.order)
		json_put_count(&out, "record", outcome.order);
	if (outcome.certificate)
		json_put_count(&out, "certificate", outcome.certificate);
	buf_add_str(&out, "}\n");
	output_finish(&out);
}

void erasure_add_past(struct buf *out, const struct removal *removal, bool json)
{
	if (json) {
		buf_add_byte(out, '{');
		json_put_count(out, "record", removal->seq);
		json_put_time(out, "time", removal->time);
		json_put_bool(out, "by_policy", removal->by_policy);
		json_put_count(out, "records", ranges_count(&removal->records));
		json_put_ranges(out, "ranges", &removal->records);
		json_put_string(out, "by", removal->by);
		json_put_string(out, "reason", removal->reason);
		json_put_bool(out, "complete", removal->done != 0);
		buf_add_str(out, "}\n");
		return;
	}
	uint64_t count = ranges_count(&removal->records);

	add_record_prefix(out, removal->seq, removal->time);
	buf_printf(out, "%s %s%s, ", text_amount(count, "record").text,
		   removal->by_policy ? "expired" : "erased", removal->done ? "" : " (pending)");
	add_warrant_text(out, removal->by, removal->reason);
}

void erasure_add_check(struct buf *out, const struct erased_file *file, bool json)
{
	if (json) {
		buf_add_byte(out, '{');
		json_put_bool(out, "matches", file->record != 0);
		if (file->record) {
			json_put_count(out, "record", file->record);
			json_put_string(out, "kind", slice_str(record_kind_name(file->kind)));
		}
		buf_add_str(out, "}\n");
	} else if (file->record) {
		buf_printf(out, "This is, byte for byte, the file of the erased %s %" PRIu64 "\n",
			   record_kind_name(file->kind), file->record);
	} else {
		buf_add_str(out, "This file has none of the digests that erasures have kept\n");
	}
}
