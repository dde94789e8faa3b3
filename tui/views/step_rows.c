/* A step as a row and as a page of detail. */
#include <stdio.h>

#include "replay/masking/masker.h"
#include "replay/render/step.h"
#include "schema/derive/adapter.h"
#include "tui/views/steps.h"

#define TIME_WIDTH_MIN 60
#define RULE_WIDTH_MIN 95
#define LABEL_CELLS 10
#define AGENT_CELLS 24

static void draw_count(struct screen_line *out, enum style style, uint64_t count, const char *noun)
{
	if (count)
		draw_printf(out, style, ", %s", text_amount(count, noun).text);
}

size_t steps_draw_header(struct view *view, struct screen_line line, size_t height)
{
	struct screen_line *out = &line;
	struct screen_line below = line;
	const struct steps *steps = steps_of(view);
	const struct session_row *row = &steps->timeline.row;
	const struct scanned_session *scanned = scan_task_result(&steps->log->scans, row->id);
	const struct tally *tally = &row->tally;
	bool timed = session_is_timed(row);

	if (height <= 10)
		return 0;
	draw_printf(out, STYLE_QUIET, "%s%s", timed ? "" : "received ",
		    time_local(session_start(row), "%Y-%m-%d %H:%M %Z").text);
	if (timed)
		draw_printf(out, STYLE_QUIET, ", %s",
			    time_duration(tally->end - tally->start).text);
	if (scanned)
		draw_count(out, severity_style(scanned->findings.worst), scanned->findings.list.len,
			   "finding");
	draw_count(out, STYLE_REMOVED, tally->errors, "error");
	if (tally->denials)
		draw_printf(out, STYLE_REMOVED, ", %s denied", text_count(tally->denials).text);
	draw_count(out, STYLE_GOOD, steps->notes.list.len, "note");
	if (steps->links.parents)
		draw_printf(out, STYLE_TOOL, ", has a parent");
	draw_count(out, STYLE_TOOL, steps->links.list.len - steps->links.parents, "child session");
	if (steps->links.list.len)
		draw_printf(out, STYLE_TOOL, " (L)");
	draw_count(out, STYLE_QUIET, tally->tool_calls, "call");
	if ((tally->tokens_in || tally->tokens_out) && cells_left(out) > sizeof(", 123.4k tokens"))
		draw_printf(out, STYLE_QUIET, ", %s tokens",
			    text_rounded(add_capped(tally->tokens_in, tally->tokens_out)).text);
	struct buf sources = {0};

	adapter_add_sources(&sources, &row->sources);
	if (cells_left(out) > sources.len + 2)
		draw_printf(out, STYLE_QUIET, ", %s", buf_str(&sources));
	buf_free(&sources);
	if (!steps->changes.len)
		return 1;
	below.y++;
	draw_text(&below, STYLE_PLAIN, buf_slice(&steps->changes));
	draw_str(&below, STYLE_QUIET, " (i)");
	return 2;
}

static const struct finding *row_finding(const struct steps *steps, const struct step *step)
{
	const struct finding *own = steps_finding(steps, step);
	const struct finding *merged = steps_finding(steps, steps_merged(steps, step));

	return !own || (merged && merged->severity > own->severity) ? merged : own;
}

void steps_draw_symbols(const struct steps *steps, const struct step *step, struct screen_line *out)
{
	const struct step *result = steps_merged(steps, step);
	const struct finding *finding = row_finding(steps, step);
	struct screen_line signs = take_cells(out, 2);

	if (finding)
		draw_str(&signs, severity_style(finding->severity), "!");
	else if (step_is_error(step) || (result && step_is_error(result)))
		draw_str(&signs, STYLE_FAILURE, symbol("✗", "x"));
}

static void draw_prefix(const struct steps *steps, const struct step *step, struct screen_line *out)
{
	int digits = snprintf(NULL, 0, "%zu", timeline_length(&steps->timeline));
	bool paired = step->partner && step->partner == steps_selected(steps);
	bool roomy = cells_left(out) >= TIME_WIDTH_MIN;

	draw_printf(out, paired ? STYLE_KEY : STYLE_QUIET, "%*zu ", digits, step->number);
	if (roomy && steps->timeline.row.tally.start != TIME_NONE)
		draw_printf(out, STYLE_QUIET, "%-8s ",
			    step->event.time ? time_local(step->event.time, "%H:%M:%S").text : "");
	steps_draw_symbols(steps, step, out);
}

void steps_draw_fold(const struct steps *steps, const struct step *step, struct screen_line *out)
{
	const struct step_state *state = steps_state(steps, step);

	if (state->folded)
		draw_printf(out, STYLE_KEY, "%s%zu ", symbol("▸ ", "+"), state->inside);
	else if (state->inside)
		draw_str(out, STYLE_KEY, symbol("▾ ", "- "));
}

static void draw_nesting(const struct steps *steps, const struct step *step,
			 struct screen_line *out)
{
	size_t depth = MIN(step->depth, cells_left(out) / 8);

	for (size_t i = 0; i < depth; i++)
		draw_str(out, STYLE_QUIET, symbol("│ ", "| "));
	struct screen_line label = take_cells(out, LABEL_CELLS);

	if (step->event.kind == EVENT_TOOL_RESULT && step->partner)
		draw_str(&label, STYLE_QUIET, symbol("└ ", "` "));
	draw_str(&label, tone_style(step_tone(step)), step_label(step));
	steps_draw_fold(steps, step, out);
}

/* A row that stands for a call and its result names the senders of both. */
static void draw_senders(const struct steps *steps, const struct step *step,
			 struct screen_line *out)
{
	const struct step *result = steps_merged(steps, step);
	struct buf names = {0};

	step_byline(step, &names);
	if (result && result->sender != step->sender)
		step_byline(result, &names);
	draw_text(out, STYLE_QUIET, buf_slice(&names));
	buf_free(&names);
}

static void draw_tags(const struct steps *steps, const struct step *step, struct screen_line *out)
{
	const struct step *result = steps_merged(steps, step);
	const struct finding *finding = row_finding(steps, step);
	const struct step *flagged = result && step_is_error(result) ? result : step;
	struct buf flags = {0};

	if (finding && finding->severity > SEVERITY_LOW)
		draw_printf(out, severity_style(finding->severity), "[%s] ",
			    severity_word(finding->severity));
	draw_step_marks(steps->log, target_of_step(step), out);
	if (result)
		draw_step_marks(steps->log, target_of_step(result), out);
	if (notes_have_text(&steps->notes, step->number) ||
	    (result && notes_have_text(&steps->notes, result->number)))
		draw_str(out, STYLE_USER, "[note] ");
	step_flags(flagged, &flags);
	if (flags.len) {
		enum style style = step_is_error(flagged) ? STYLE_FAILURE : STYLE_WARNING;

		draw_str(out, style, "[");
		draw_text(out, style, buf_slice(&flags));
		draw_str(out, style, "] ");
	}
	buf_free(&flags);
}

/* The summary starts with the tool's name, which a result right below its call need not repeat. */
void steps_draw_summary(struct steps *steps, const struct step *step, bool below_call,
			struct screen_line *out)
{
	bool quiet = step->event.kind == EVENT_TOOL_RESULT || step_tone(step) == TONE_QUIET;
	struct slice summary = view_row_text(&steps->view, step);
	struct buf tool = {0};

	draw_senders(steps, step, out);
	draw_tags(steps, step, out);
	if (step->event.kind == EVENT_TOOL_RESULT && step->partner && !below_call)
		draw_printf(out, STYLE_QUIET, "of %zu: ", step->partner->number);
	if (json_given(step->event.tool))
		json_decode(step->event.tool, &tool);
	if (tool.len && slice_skip(&summary, buf_slice(&tool)) && !below_call)
		draw_text(out, quiet ? STYLE_QUIET : STYLE_STRONG, buf_slice(&tool));
	draw_with_path(out, quiet ? STYLE_QUIET : STYLE_PLAIN,
		       below_call ? slice_trim(summary) : summary);
	buf_free(&tool);
}

/* A sub-agent is named where it takes over from the row above. */
static void draw_agent(struct steps *steps, size_t row, struct screen_line *out)
{
	const struct json agent = steps_at(steps, row)->event.agent;
	struct arena arena = {0};

	if (!json_given(agent) ||
	    (row && slice_equal(json_raw(agent), json_raw(steps_at(steps, row - 1)->event.agent))))
		return;
	draw_upto(out, STYLE_KEY,
		  mask_text(steps->view.ui->reveal ? NULL : &steps->view.secrets,
			    json_text(agent, &arena), &arena),
		  AGENT_CELLS);
	draw_str(out, STYLE_KEY, ": ");
	arena_free(&arena);
}

void steps_draw_row(struct view *view, size_t row, struct screen_line *out)
{
	struct steps *steps = steps_of(view);
	const struct step *step = steps_at(steps, row);
	const struct finding *finding = steps_finding(steps, step);
	bool is_result = step->event.kind == EVENT_TOOL_RESULT;
	size_t width = cells_left(out);
	int64_t took = 0;

	draw_prefix(steps, step, out);
	if (is_result && width >= TIME_WIDTH_MIN && step_duration(step, &took))
		draw_right(out, STYLE_QUIET, " %s", time_duration(took).text);
	if (finding && width >= RULE_WIDTH_MIN)
		draw_right(out, severity_style(finding->severity), " %.*s",
			   SLICE_FMT(slice_head(finding->rule, 28)));
	draw_nesting(steps, step, out);
	draw_agent(steps, row, out);
	steps_draw_summary(steps, step,
			   is_result && row && step->partner == steps_at(steps, row - 1), out);
}

/* A finding about what a call really did stands at that later step, which may be folded away. */
static void add_caused_findings(const struct steps *steps, const struct step *call,
				struct page *page)
{
	const struct scanned_session *scanned =
		scan_task_result(&steps->log->scans, steps->timeline.row.id);

	for (size_t i = 0; scanned && i < scanned->findings.list.len; i++) {
		const struct finding *finding = &scanned->findings.list.items[i];

		if (finding->cause == call->number && finding->step != call->number &&
		    (finding->kind == EVENT_PROCESS || finding->kind == EVENT_FILE ||
		     finding->kind == EVENT_NETWORK))
			page_finding(page, finding,
				     (const char *)arena_printf(&page->arena, " at step %zu",
								finding->step)
					     .ptr,
				     false);
	}
}

void steps_add_remarks(const struct steps *steps, const struct step *step, struct page *page)
{
	const struct finding *first = NULL;
	size_t count = scan_task_findings(&steps->log->scans, steps->timeline.row.id, step, &first);

	if (!steps->view.cursor && step->number == steps_selected(steps)->number)
		page_notes(page, &steps->notes, 0);
	page_notes(page, &steps->notes, step->number);
	for (size_t i = 0; i < count; i++)
		page_finding(page, &first[i], "", false);
	if (step->event.kind == EVENT_TOOL_CALL)
		add_caused_findings(steps, step, page);
}

void steps_add_facts(const struct steps *steps, const struct step *step, struct page *page)
{
	const struct session_row *row = &steps->timeline.row;
	struct buf line = {0};

	buf_add_str(&line, "reference: ");
	reference_spell(&steps->log->spellings, steps->log->catalog,
			(struct reference){row->id, step->number}, row->sandbox, session_name(row),
			&line);
	buf_add_str(&line, reference_suffix(&steps->log->spellings, steps->log->catalog, row->id,
					    (struct citation){step->cited, step->part})
				   .text);
	page_printf(page, LINE_HEADING, "about step %zu", step->number);
	page_add(page, LINE_FIELD, 0, arena_adopt(&page->arena, &line));
	step_metadata(step, page);
}

void steps_detail(struct view *view, struct page *page)
{
	const struct steps *steps = steps_of(view);
	const struct step *step = steps_selected(steps);

	steps_add_remarks(steps, step, page);
	if (steps_merged(steps, step))
		steps_add_remarks(steps, step->partner, page);
	page_step(page, view->ui, step);
	if (step->partner)
		page_step(page, view->ui, step->partner);
	steps_add_facts(steps, step, page);
}

void steps_draw_status(struct view *view, struct screen_line *out)
{
	const struct steps *steps = steps_of(view);
	const struct step *step = steps_selected(steps);

	if (step)
		draw_printf(out, STYLE_PLAIN, "step %s of %s  ", text_count(step->number).text,
			    text_count(timeline_length(&steps->timeline)).text);
	if (steps->timeline.failed)
		draw_printf(out, STYLE_FAILURE, "%s FAILED  ",
			    text_count(steps->timeline.failed).text);
	if (steps->log->scans.fault.kind)
		draw_scan_state(view->ui, out);
	else if (!steps->scanned)
		draw_str(out, STYLE_WARNING, "scanning  ");
	if (steps->folded_hidden)
		draw_printf(out, STYLE_QUIET, "%s folded (Z)  ",
			    text_count(steps->folded_hidden).text);
	if (steps->routine_hidden)
		draw_printf(out, STYLE_QUIET, "%s bookkeeping hidden (b)",
			    text_count(steps->routine_hidden).text);
}

const char *steps_empty(struct view *view)
{
	if (!steps_of(view)->timeline.starts || !steps_of(view)->timeline.ends)
		return "No step in this part of the session is shown. Move down or up to look further.";
	if (view->filtered_out)
		return "No step passes the filter. Press \\ to change it.";
	return steps_of(view)->routine_hidden
		       ? "This session holds only bookkeeping. Press b to see it."
		       : "This session has no step yet.";
}
