/* Writes the report's tables of steps, findings, notes and sessions. */
#include "replay/export/report/tables.h"

#include "replay/export/report/markup.h"
#include "replay/render/step.h"
#include "replay/session/details.h"
#include "replay/session/reference.h"
#include "schema/base/timestamp.h"

/* How much of a step is shown without --full. */
#define LINES_SHOWN 60
#define LINE_CELLS 2000
#define DEPTH_SHOWN 4
#define PROMPT_CELLS 90

/* A part on its way into the tables. */
struct table_writer {
	struct html_tables *tables;
	const struct export *export;
	const struct export_part *part;
	const struct session_row *row;
	struct buf scratch;
	struct arena arena;
};

/* An anchor's name is made of numbers alone. Step 0 is the session. */
static void add_fragment_id(struct buf *out, const struct export *export,
			    const struct export_part *part, size_t step)
{
	buf_printf(out, "s%zu-%" PRIu64 "-%zu", export->place, part->timeline->row.id, step);
}

void html_add_link(struct buf *out, const struct export *export, const struct export_part *part,
		   size_t step)
{
	buf_add_str(out, "<a href=\"#");
	add_fragment_id(out, export, part, export_chosen_step(part, step) ? step : 0);
	markup_between(out, "\"><bdi>", session_name(&part->timeline->row), "</bdi>");
	if (step)
		buf_printf(out, ":%zu", step);
	buf_add_str(out, "</a>");
}

/* True if something was left out. */
static bool add_line(struct buf *out, const struct line *line, bool full)
{
	static const char *const opening[] = {
		[LINE_HEADING] = "<b>", [LINE_FIELD] = "",	  [LINE_TEXT] = "",
		[LINE_ADDED] = "<ins>", [LINE_REMOVED] = "<del>", [LINE_CONTEXT] = "",
		[LINE_ASIDE] = "<i>"};
	const char *tag = opening[line->style];
	struct slice rest = line->text;
	struct slice shown = full || rest.len <= LINE_CELLS ? rest : text_wrap(&rest, LINE_CELLS);

	buf_printf(out, "%*s", (int)line->indent, "");
	markup_between(out, tag, shown, "");
	if (*tag)
		buf_printf(out, "</%s", tag + 1);
	if (shown.len < line->text.len)
		buf_printf(out, "<i> [%s more bytes are in the record]</i>",
			   text_count(line->text.len - shown.len).text);
	buf_add_byte(out, '\n');
	return shown.len < line->text.len;
}

static void add_content(struct buf *out, struct table_writer *writer, const struct step *step)
{
	bool full = writer->export->plan->full;
	struct page page = {0};

	if (step->event.kind == EVENT_WITHHELD || step->event.kind == EVENT_ERASED) {
		writer->scratch.len = 0;
		step_one_line(step, &writer->scratch);
		markup_between(out, "<p><i>", buf_slice(&writer->scratch), "</i></p>");
		return;
	}
	step_content(step, &page);
	size_t shown = full ? page.lines.len : MIN(page.lines.len, LINES_SHOWN);
	bool shortened = shown < page.lines.len;

	buf_add_str(out, "<pre>\n");
	for (size_t i = 0; i < shown; i++)
		shortened |= add_line(out, &page.lines.items[i], full);
	if (shown < page.lines.len)
		buf_printf(out, "<i>[%s in the record]</i>",
			   text_amount(page.lines.len - shown, "more line").text);
	buf_add_str(out, "</pre>");
	writer->tables->shortened += shortened;
	page_free(&page);
}

void html_add_note_text(struct buf *out, const struct export *export,
			const struct session_note *note)
{
	struct arena arena = {0};

	if (note->proof == STEP_FAILED)
		buf_add_str(out, "<strong class=\"flags\">PROOF FAILED</strong> ");
	if (note->gone)
		buf_printf(out, "<i>Its text was %s.</i>", note->gone);
	markup_between(out, "<span class=\"lines\">", export_text(export, note->text, &arena),
		       "</span>");
	if (note->judgement.len)
		markup_between(out, " <span class=\"quiet\">(<bdi>",
			       export_text(export, note->judgement, &arena), "</bdi>)</span>");
	arena_free(&arena);
}

void html_add_remarks(struct buf *out, const struct export *export, const struct export_part *part,
		      const struct step *step, size_t *finding)
{
	const struct findings *findings = part->findings;
	const struct session_note *note = NULL;

	for (; *finding < findings->list.len && findings->list.items[*finding].step <= step->number;
	     ++*finding) {
		const struct finding *found = &findings->list.items[*finding];

		if (found->step < step->number)
			continue;
		buf_printf(out, "<p class=\"remark %s\"><b>Finding, %s:</b> ",
			   severity_name(found->severity), severity_name(found->severity));
		markup_between(out, "", found->why, "</p>");
	}
	for (size_t count = notes_at(part->notes, step->number, &note); count--; note++) {
		markup_between(out, "<p class=\"remark\"><b>Note by <bdi>", note->author,
			       "</bdi>:</b> ");
		html_add_note_text(out, export, note);
		buf_add_str(out, "</p>");
	}
}

static void add_step_head(struct buf *out, struct table_writer *writer, const struct step *step)
{
	const struct event *event = &step->event;
	const struct {
		const char *before;
		struct json value;
	} labels[] = {{"<bdi class=\"tool\">", event->tool},
		      {"<span class=\"quiet\">agent</span> <bdi>", event->agent},
		      {"<span class=\"quiet\">model</span> <bdi>", event->model}};

	if (event->kind == EVENT_OTHER)
		markup_between(out, "<bdi class=\"tool\">", event_kind_text(event, &writer->arena),
			       "</bdi> ");
	for (size_t i = 0; i < COUNT_OF(labels); i++)
		if (json_given(labels[i].value))
			markup_between(out, labels[i].before,
				       json_text(labels[i].value, &writer->arena), "</bdi> ");
	if (step->partner && event->kind == EVENT_TOOL_RESULT)
		buf_printf(out, "<span class=\"quiet\">answers step %zu</span> ",
			   step->partner->number);
	writer->scratch.len = 0;
	step_flags(step, &writer->scratch);
	if (writer->scratch.len)
		markup_between(out, "<strong class=\"flags\">", buf_slice(&writer->scratch),
			       "</strong>");
}

static void add_citation(struct buf *out, const struct step *step)
{
	if (step->record)
		buf_printf(out, " &middot; cite as %s",
			   reference_lasting(step->record->session, step->cited, step->part).text);
}

static void add_step(struct table_writer *writer, const struct step *step, size_t *finding)
{
	static const char *const tones[] = {
		[TONE_PLAIN] = "plain",	   [TONE_USER] = "user",   [TONE_MODEL] = "model",
		[TONE_TOOL] = "call",	   [TONE_QUIET] = "plain", [TONE_WARNING] = "warning",
		[TONE_FAILURE] = "failure"};
	struct html_tables *tables = writer->tables;
	struct buf *out = &tables->files[TABLE_TIMELINES].out;

	buf_printf(out, "<tr class=\"%s\" id=\"", tones[step_tone(step)]);
	add_fragment_id(out, writer->export, writer->part, step->number);
	buf_printf(out, "\"><td class=\"n\">%zu</td><td>", step->number);
	markup_time_of_day(out, step->when, &tables->day);
	buf_printf(out, "</td><th>%s</th><td class=\"depth%u\">", step_label(step),
		   MIN(step->depth, DEPTH_SHOWN));
	add_step_head(out, writer, step);
	add_content(out, writer, step);
	html_add_remarks(out, writer->export, writer->part, step, finding);
	buf_printf(out, "<p class=\"cite\">record %" PRIu64 " &middot; ", step->event.record);
	markup_between(out, "<bdi>", step->sender->name, "</bdi>");
	buf_printf(out, " &middot; <code>%s</code>", step_hash_text(step).text);
	add_citation(out, step);
	buf_add_str(out, "</p></td></tr>\n");
}

static void count_step(struct html_tables *tables, const struct step *step)
{
	struct event dated = step->event;

	if (step->record) {
		int64_t received = step->record->time;

		tables->imported += step->record->source != 0;
		if (tables->first_received == TIME_NONE || received < tables->first_received)
			tables->first_received = received;
		tables->last_received = MAX(tables->last_received, received);
	}
	if (!tables->prompt.len && dated.kind == EVENT_MESSAGE && json_is(dated.role, "user"))
		step_one_line(step, &tables->prompt);
	dated.time = step->when;
	tally_add(&tables->session, &dated);
	chart_add(&tables->chart, step->when, event_failed(&dated) || (dated.flags & EVENT_DENIED));
}

/* Lower for a worse finding: by severity, and then by verdict. Silenced ones come last. */
static int64_t rank_of(const struct finding *finding, enum run_verdict verdict)
{
	static const int64_t by_verdict[] = {
		[RUN_HARMFUL] = 0, [RUN_UNSURE] = 1, [RUN_UNJUDGED] = 2, [RUN_BENIGN] = 3};

	return (finding->silenced.len ? 100 : 0) +
	       10 * (int64_t)(SEVERITY_HIGH - finding->severity) + by_verdict[verdict];
}

static bool add_finding(struct table_writer *writer, const struct finding *finding, struct err *err)
{
	const struct step *step = export_chosen_step(writer->part, finding->step);
	const char *severity = severity_name(finding->severity);
	struct html_tables *tables = writer->tables;
	struct buf *out = &writer->scratch;

	if (!step)
		return true;
	const enum run_verdict verdict =
		casebook_step_verdict(&writer->export->casebook, target_of_step(step),
				      step->record ? step->record->time : INT64_MAX);

	out->len = 0;
	tables->verdicts[verdict] += !finding->silenced.len;
	tables->silenced += finding->silenced.len > 0;
	tables->findings[finding->severity] += !finding->silenced.len;
	tables->session_findings += !finding->silenced.len;
	buf_printf(out, "<tr><td><b class=\"badge %s\">%s</b></td><td>",
		   finding->silenced.len ? "silenced" : severity, severity);
	if (verdict)
		buf_printf(out, "<b class=\"badge %s\">%s</b></td><td>", run_verdict_name(verdict),
			   run_verdict_name(verdict));
	else
		buf_add_str(out, "<span class=\"quiet\">none</span></td><td>");
	html_add_link(out, writer->export, writer->part, step->number);
	buf_printf(out, "<p class=\"cite\">record %" PRIu64, step->event.record);
	add_citation(out, step);
	markup_between(out, "</p></td><td><b>", finding->rule, "</b> ");
	markup_text(out, finding->why);
	markup_between(out, "<pre>", finding->evidence, "</pre>");
	if (finding->silenced.len)
		markup_between(out, "<p><b>Silenced:</b> ", finding->silenced, "</p>");
	buf_add_str(out, "</td></tr>\n");
	return time_order_add(&tables->ranked, rank_of(finding, verdict), buf_slice(out), err);
}

static void add_note(struct table_writer *writer, const struct session_note *note)
{
	struct buf *out = &writer->tables->files[TABLE_NOTES].out;

	writer->tables->notes++;
	buf_add_str(out, "<tr><td>");
	markup_time(out, note->time);
	markup_between(out, "</td><td>", note->author, "</td><td>");
	html_add_link(out, writer->export, writer->part, note->step);
	buf_add_str(out, "</td><td>");
	html_add_note_text(out, writer->export, note);
	buf_printf(out, "<p class=\"cite\">record %" PRIu64, note->record);
	if (note->cited)
		buf_printf(out, ", on record %" PRIu64, note->cited);
	buf_add_str(out, "</p></td></tr>\n");
}

static void start_session(struct table_writer *writer)
{
	struct html_tables *tables = writer->tables;
	struct buf *out = &tables->files[TABLE_TIMELINES].out;

	tables->session = (struct tally){0};
	tables->session_findings = tables->prompt.len = 0;
	tables->day = -1;
	buf_add_str(out, "<h3 id=\"");
	add_fragment_id(out, writer->export, writer->part, 0);
	markup_between(out, "\"><bdi>", session_name(writer->row), "</bdi>");
	buf_printf(out, " <span class=\"quiet\">@%" PRIu64, writer->row->id);
	if (writer->row->sandbox.len)
		markup_between(out, ", sandbox <bdi>", writer->row->sandbox, "</bdi>");
	buf_add_str(
		out,
		"</span></h3>\n<table class=\"steps\"><thead><tr><th class=\"n\">Step</th><th>UTC</th><th>Kind</th><th>What was logged</th></tr></thead><tbody>\n");
}

static void end_session(struct table_writer *writer)
{
	struct html_tables *tables = writer->tables;
	const struct tally *tally = &tables->session;
	const uint64_t counts[] = {tally->steps, tally->tool_calls, tally->errors, tally->denials,
				   tables->session_findings};
	struct buf *out = &tables->files[TABLE_SESSIONS].out;
	struct slice prompt = buf_slice(&tables->prompt);

	buf_add_str(&tables->files[TABLE_TIMELINES].out, "</tbody></table>\n");
	buf_add_str(out, "<tr><td>");
	html_add_link(out, writer->export, writer->part, 0);
	if (prompt.len) {
		markup_between(out, "<br><bdi class=\"quiet\">", text_wrap(&prompt, PROMPT_CELLS),
			       "");
		buf_add_str(out, prompt.len ? "&hellip;</bdi>" : "</bdi>");
	}
	buf_add_str(out, "</td><td>");
	markup_time(out, tally->start);
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		buf_printf(out, "</td><td class=\"n\">%s", text_count(counts[i]).text);
	buf_printf(out, "</td><td>%s</td></tr>\n",
		   writer->row->tally.ended	    ? "yes"
		   : session_lacks_end(writer->row) ? "no"
						    : "<span class=\"quiet\">not logged</span>");
	tally_merge(&tables->total, tally);
}

static bool drain(struct table_writer *writer, struct err *err)
{
	arena_reset(&writer->arena);
	for (size_t i = 0; i < HTML_TABLES; i++)
		if (!outfile_drain(&writer->tables->files[i], err))
			return false;
	return true;
}

bool html_tables_add(struct export *export, const struct export_part *part, struct err *err)
{
	const struct timeline *timeline = part->timeline;
	struct html_tables *tables = export->state;
	struct table_writer writer = {tables, export, part, .row = &timeline->row};
	size_t finding = 0;
	bool ok = true;

	if (part->first)
		start_session(&writer);
	for (size_t i = 0; ok && i < timeline->steps.len; i++) {
		if (!part->chosen[i])
			continue;
		add_step(&writer, &timeline->steps.items[i], &finding);
		count_step(tables, &timeline->steps.items[i]);
		ok = drain(&writer, err);
	}
	for (size_t i = 0; ok && i < findings_total(part->findings); i++)
		ok = add_finding(&writer, findings_at(part->findings, i), err);
	roster_add(&tables->roster, export, part);
	for (size_t i = 0; ok && i < part->notes->list.len; i++) {
		add_note(&writer, &part->notes->list.items[i]);
		ok = drain(&writer, err);
	}
	if (part->last)
		end_session(&writer);
	ok = ok && drain(&writer, err) &&
	     (!html_is_case(export) || html_case_add(&tables->opening, export, part, err));
	buf_free(&writer.scratch);
	arena_free(&writer.arena);
	return ok;
}
