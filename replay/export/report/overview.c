/* What a report says of the export as a whole. */

#include "replay/export/report/overview.h"
#include "replay/export/report/markup.h"
#include "replay/verify/omissions.h"
#include "schema/base/timestamp.h"

void html_add_typed(struct buf *out, const struct export *export, struct slice text)
{
	struct arena arena = {0};

	markup_text(out, export_text(export, text, &arena));
	arena_free(&arena);
}

static bool rests_on_the_pin(const struct export *export)
{
	const struct anchors *anchors = export->plan->anchors;
	const struct report *report = &export->report;

	return anchors->pinned && anchors->checkpoints.len == 1 && report->anchored &&
	       !report->stamped.records && (!report->witnessed.records || anchors->policy_is_own);
}

static void add_verdict(const struct export *export, struct buf *out)
{
	const struct anchors *anchors = export->plan->anchors;
	enum verdict verdict = report_verdict(&export->report, anchors);
	struct buf headline = {0};

	report_headline(&export->report, anchors, &headline);
	buf_printf(out,
		   "<p class=\"verdict %s\">When this report was made, its source was checked. ",
		   verdict_name(verdict != VERDICT_TAMPERED && export_in_doubt(export)
					? VERDICT_UNANCHORED
					: verdict));
	markup_between(out, "<b>", buf_slice(&headline), ".</b>");
	if (export->report.problems.len)
		buf_printf(
			out,
			" It was exported regardless. Steps marked PROOF FAILED: %s. Others may be missing.",
			text_count(export->failed).text);
	if (export->revoked)
		buf_printf(
			out,
			" <b>Steps marked KEY REVOKED: %s of %s.</b> The key that signed them was later revoked, and its thief may have written them.",
			text_count(export->revoked).text, text_count(export->steps).text);
	if (export->erased_early.len)
		buf_printf(
			out,
			" <b>Sessions ERASED EARLY that this report covers or may have covered: %s.</b> The orders are listed under Erasures, holds and retention.",
			text_count(ranges_count(&export->erased_early)).text);
	if (rests_on_the_pin(export))
		buf_add_str(
			out,
			" Its only anchor is the pin, which whoever controls the exporter's account can replace.");
	buf_add_str(out, "</p>\n");
	buf_free(&headline);
}

static void add_figures(const struct export *export, const struct html_tables *tables,
			struct buf *out)
{
	const uint64_t *findings = tables->findings;
	const struct {
		const char *label;
		uint64_t count;
	} figures[] = {
		{"Sessions", export->statement.sessions.len},
		{"Steps", tables->total.steps},
		{"Tool calls", tables->total.tool_calls},
		{"Errors", tables->total.errors},
		{"Denials", tables->total.denials},
		{"Findings",
		 findings[SEVERITY_LOW] + findings[SEVERITY_MEDIUM] + findings[SEVERITY_HIGH]},
		{"Of them high", findings[SEVERITY_HIGH]},
		{"Records erased", ranges_count(&export->statement.erased)},
		{"Sessions erased early", ranges_count(&export->erased_early)},
	};

	buf_add_str(out, "<dl class=\"figures\">");
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		buf_printf(out, "<div><dt>%s</dt><dd>%s</dd></div>", figures[i].label,
			   text_count(figures[i].count).text);
	buf_add_str(out, "</dl>\n");
}

static void add_query(const struct export *export, struct buf *out)
{
	const struct filter *filter = export->plan->filter;

	markup_field(out, "Query");
	buf_add_str(out, export->plan->query.len ? "<code>" : "Everything");
	html_add_typed(out, export, export->plan->query);
	buf_add_str(out, export->plan->query.len ? "</code>" : "");
	if (filter->from != TIME_NONE || filter->to != TIME_NONE)
		buf_add_str(out, "<br>That is,");
	buf_add_str(out, filter->from == TIME_NONE ? "" : " from ");
	markup_time(out, filter->from);
	buf_add_str(out, filter->to == TIME_NONE ? "" : " up to ");
	markup_time(out, filter->to);
	if (filter->from != TIME_NONE || filter->to != TIME_NONE)
		buf_add_str(out, ", by a step's own time or by when a live sender sent it");
	markup_end_field(out);
}

static void add_records(const struct export *export, struct buf *out)
{
	const struct statement *statement = &export->statement;

	markup_field(out, "Records");
	statement_describe(statement, out);
	buf_printf(out, " of the log's %s", text_count(export->size).text);
	if (statement->sessions.len)
		buf_printf(out,
			   " belong to these sessions; the first is number %" PRIu64
			   " and the last %" PRIu64,
			   statement->sessions.items[0].id, statement->last);
	markup_end_field(out);
}

/* A row for each line of "LABEL\tTEXT". */
static void add_lines(const struct export *export, struct slice lines, struct buf *out)
{
	struct slice line;
	struct slice label;

	while (slice_split(&lines, '\n', &line)) {
		if (!slice_cut(&line, '\t', &label))
			continue;
		markup_between(out, "<tr><th>", label, "</th><td>");
		html_add_typed(out, export, line);
		markup_end_field(out);
	}
}

static void add_blind_spots(const struct export *export, struct buf *out)
{
	struct buf lines = {0};

	omissions_describe(buf_slice(&export->blind_spots), SIZE_MAX, &lines);
	add_lines(export, buf_slice(&lines), out);
	buf_free(&lines);
}

static void add_arrival(const struct export *export, const struct html_tables *tables,
			struct buf *out)
{
	markup_field(out, "Received");
	buf_add_str(out, "The log was made at ");
	markup_time(out, export->log_made);
	if (export->plan->filter->to != TIME_NONE && export->plan->filter->to < export->log_made)
		buf_add_str(out, ", <b>after the period that was asked for</b>");
	if (tables->first_received != TIME_NONE) {
		buf_add_str(out, ". It received these steps from ");
		markup_time(out, tables->first_received);
		buf_add_str(out, " to ");
		markup_time(out, tables->last_received);
		buf_printf(out, ": %s imported from files, and %s sent to a collector or recorder",
			   text_count(tables->imported).text,
			   text_count(tables->total.steps - tables->imported).text);
	}
	markup_end_field(out);
}

static void add_omissions(const struct export *export, const struct html_tables *tables,
			  struct buf *out)
{
	markup_field(out, "Left out");
	if (filter_needs_steps(export->plan->filter))
		buf_add_str(out, "Steps that do not match the query. ");
	if (export->plan->reveal)
		buf_add_str(out, "<b>Secrets are not masked.</b> ");
	else
		buf_printf(out, "Detected secrets are masked, in %s. ",
			   text_amount(export->masked, "step").text);
	if (tables->shortened)
		buf_printf(out, "Long content is shortened, and says so, in %s. ",
			   text_amount(tables->shortened, "step").text);
	if (export->parted)
		buf_printf(out,
			   "In %s, a call's result is looked for only among the steps near it. ",
			   text_amount(export->parted, "very long session").text);
	if (export->statement.withheld.len) {
		buf_add_str(out, "The exporter withheld records ");
		markup_ranges(out, &export->statement.withheld);
		buf_add_byte(out, '.');
	}
	markup_end_field(out);
}

static void add_provenance(const struct export *export, struct buf *out)
{
	markup_field(out, "Made");
	markup_time(out, export->time);
	markup_between(out, " UTC by the account <bdi>", export->plan->by, "</bdi>");
	buf_printf(out, ", with tracewax " TRACEWAX_VERSION ". %s",
		   export->plan->writer
			   ? "The log has a record of this export, with this file's SHA-256."
			   : "<b>This file and its SHA-256 are not recorded in the log.</b>");
	markup_end_field(out);
}

void html_add_overview(const struct export *export, const struct html_tables *tables)
{
	struct buf *out = &export->file->out;

	add_verdict(export, out);
	if (!export->statement.sessions.len)
		buf_add_str(
			out,
			"<p class=\"verdict unanchored\"><b>The selection is empty:</b> no session matches the query.</p>\n");
	add_figures(export, tables, out);
	buf_add_str(out, "<table class=\"facts\">\n");
	add_query(export, out);
	if (tables->total.start != TIME_NONE) {
		markup_field(out, "Steps");
		buf_add_str(out, "From ");
		markup_time(out, tables->total.start);
		buf_add_str(out, " to ");
		markup_time(out, tables->total.end);
		buf_add_str(out, ", by their senders' clocks where they gave a time");
		markup_end_field(out);
	}
	add_arrival(export, tables, out);
	markup_field(out, "Time zone");
	buf_printf(out, "Every time in this report is UTC. The exporter's zone was %s",
		   time_local(export->time, "%z").text);
	markup_end_field(out);
	add_records(export, out);
	add_blind_spots(export, out);
	add_omissions(export, tables, out);
	add_provenance(export, out);
	buf_add_str(out, "</table>\n");
}

void html_add_verification(const struct export *export)
{
	const struct store *store = export->plan->catalog->store;
	struct buf *out = &export->file->out;
	struct buf details = {0};
	struct buf trust = {0};

	report_details(&export->report, export->plan->anchors, FOR_OTHERS, &details);
	buf_add_str(out, "<table class=\"facts\">\n");
	add_lines(export, buf_slice(&details), out);
	trust_format(&store->trust, &trust);
	markup_field(out, "identity");
	markup_between(out, "<pre>", buf_slice(&trust), "</pre>");
	markup_end_field(out);
	markup_field(out, "checkpoint");
	markup_between(out, "<pre>", buf_slice(&store->head_bytes), "</pre>");
	markup_end_field(out);
	buf_add_str(out, "</table>\n");
	buf_free(&details);
	buf_free(&trust);
}

void html_add_identification(const struct export *export)
{
	const struct store *store = export->plan->catalog->store;
	struct buf *out = &export->file->out;

	buf_add_str(out, "<table class=\"facts\">\n");
	markup_field(out, "Log");
	markup_text(out, slice_str(vkey_label(&store->trust.identity).text));
	markup_end_field(out);
	markup_field(out, "Root hash");
	buf_printf(out, "<code>%s</code>", hash_base64(store->head.root).text);
	markup_end_field(out);
	add_query(export, out);
	add_records(export, out);
	add_provenance(export, out);
	buf_add_str(out, "</table>\n");
	add_verdict(export, out);
}
