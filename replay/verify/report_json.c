/* A report in JSON. */
#include "replay/verify/wording.h"
#include "schema/codec/json_write.h"

void json_put_ranges(struct buf *out, const char *key, const struct ranges *ranges)
{
	json_put_key(out, key);
	buf_add_byte(out, '[');
	for (size_t i = 0; i < ranges->len; i++)
		buf_printf(out, "%s{\"first\":%" PRIu64 ",\"last\":%" PRIu64 "}", i ? "," : "",
			   ranges->items[i].first, ranges->items[i].end - 1);
	buf_add_byte(out, ']');
}

static void add_problem(const struct problem *problem, struct buf *out)
{
	buf_printf(out, "{\"kind\":\"%s\"", problem->kind);
	json_put_string(out, "text", problem->text);
	if (problem->first < problem->end)
		buf_printf(out, ",\"first\":%" PRIu64 ",\"last\":%" PRIu64, problem->first,
			   problem->end - 1);
	buf_add_str(out, ",\"sessions\":[");
	for (size_t i = 0; i < problem->sessions.len; i++) {
		buf_printf(out, "%s{\"id\":%" PRIu64, i ? "," : "", problem->sessions.items[i].id);
		if (problem->sessions.items[i].name.ptr)
			json_put_string(out, "session", problem->sessions.items[i].name);
		buf_add_byte(out, '}');
	}
	buf_add_byte(out, ']');
	if (problem->more_sessions)
		json_put_count(out, "more_sessions", problem->more_sessions);
	buf_add_byte(out, '}');
}

void report_put_problems(const struct report *report, struct buf *out)
{
	buf_add_str(out, ",\"problems\":[");
	for (size_t i = 0; i < report->problems.len; i++) {
		json_add_comma(out);
		add_problem(&report->problems.items[i], out);
	}
	buf_add_byte(out, ']');
	if (report->more_problems)
		json_put_count(out, "more_problems", report->more_problems);
}

static void put_salvaged(const struct salvaged *salvaged, struct buf *out)
{
	buf_add_str(out, ",\"salvaged\":{");
	json_put_string(out, "identity", salvaged->identity);
	json_put_time(out, "time", salvaged->time);
	json_put_count(out, "signed_again", salvaged->records);
	json_put_count(out, "lost", ranges_count(&salvaged->lost));
	json_put_ranges(out, "lost_ranges", &salvaged->lost);
	buf_add_str(out, ",\"problem_kinds\":[");
	for (size_t i = 0; i < salvaged->faults.len; i++) {
		json_add_comma(out);
		json_add_string(out, salvaged->faults.items[i]);
	}
	buf_add_str(out, "]}");
}

static void put_attested(const struct report *report, const struct anchors *anchors,
			 struct buf *out)
{
	json_put_count(out, "witnessed", report->witnessed.records);
	json_put_time(out, "witnessed_by", report->witnessed.time);
	json_put_bool(out, "policy_given", anchors->policy_path && !anchors->policy_is_own);
	json_put_count(out, "timestamped", report->stamped.records);
	json_put_time(out, "timestamped_by", report->stamped.time);
	if (report->shortfall)
		json_put_string(out, "shortfall", slice_str(report->shortfall));
}

static void put_bundle(const struct bundle_facts *facts, struct buf *out)
{
	buf_printf(out, ",\"bundle\":{\"completeness\":\"%s\"",
		   facts->strict ? "strict" : "stated");
	json_put_bool(out, "signed", facts->is_signed);
	json_put_count(out, "size", facts->size);
	json_put_count(out, "sessions", facts->statement.sessions.len);
	json_put_count(out, "salvaged_sessions", facts->salvaged);
	json_put_count(out, "records", facts->statement.records);
	json_put_count(out, "withheld", ranges_count(&facts->statement.withheld));
	json_put_count(out, "unrelated_checkpoints", facts->unrelated);
	json_put_string(out, "manifest", facts->manifest);
	buf_add_byte(out, '}');
}

static void put_figures(const struct report *report, const struct anchors *anchors, struct buf *out)
{
	const struct early_erasure *early = report->early_erasures.items;

	json_put_count(out, "records", report->records);
	json_put_count(out, "anchored", report->anchored);
	json_put_count(out, "erased", report->erased);
	json_put_count(out, "damaged", ranges_count(&report->damaged));
	json_put_count(out, "pending_erasures", report->pending);
	json_put_count(out, "revoked", ranges_count(&report->revoked));
	json_put_ranges(out, "revoked_ranges", &report->revoked);
	json_put_count(out, "revocations", report->revocations);
	if (report_has_past(report) && report->salvaged.identity.len)
		put_salvaged(&report->salvaged, out);
	buf_add_str(out, ",\"early_erasures\":[");
	for (size_t i = 0; i < report->early_erasures.len; i++)
		buf_printf(out,
			   "%s{\"order\":%" PRIu64 ",\"session_id\":%" PRIu64 ",\"cause\":\"%s\"}",
			   i ? "," : "", early[i].order, early[i].session,
			   early_causes[early[i].cause].name);
	buf_add_byte(out, ']');
	if (!report->bundle && report_in_doubt(report, anchors))
		json_put_count(out, "to_acknowledge", report->doubted - 1);
	json_put_count(out, "epochs", report->epochs);
	json_put_time(out, "last_time", report->last_time);
	put_attested(report, anchors, out);
	json_put_string(out, "origin", slice_str(report->trust.identity.name));
	json_put_bool(out, "identity_given", anchors->identities.len > 0);
	json_put_bool(out, "pin_used", anchors->pinned);
	json_put_bool(out, "indexes_checked", report->index == INDEX_CHECKED);
	if (report->bundle && report->bundle->sound)
		put_bundle(report->bundle, out);
}

static void put_proof(const struct report *report, const struct anchors *anchors, struct buf *out)
{
	const struct proof_facts *proof = report->proof;

	buf_printf(out, ",\"proof\":\"%s\"",
		   proof->file.is_inclusion ? "inclusion" : "consistency");
	if (report->problems.len)
		return;
	json_put_string(out, "origin", proof->newer.origin);
	json_put_count(out, "records", proof->newer.size);
	put_attested(report, anchors, out);
	if (!proof->file.is_inclusion) {
		json_put_count(out, "old_records", proof->older.size);
		return;
	}
	json_put_count(out, "record", proof->record.seq);
	json_put_string(out, "kind", slice_str(record_kind_name(proof->record.kind)));
	json_put_time(out, "received", proof->record.time);
	json_put_count(out, "session_id", proof->record.session);
	if (proof->disclosure == DISCLOSE_PAYLOAD)
		json_put_string(out, "payload", proof->record.payload);
}

void report_put_members(const struct report *report, const struct anchors *anchors, struct buf *out)
{
	json_put_string(out, "status", slice_str(verdict_name(report_verdict(report, anchors))));
	(report->proof ? put_proof : put_figures)(report, anchors, out);
	report_put_problems(report, out);
}
