/* A step as a row and as a page of detail. */
#include <stdio.h>

#include "replay/render/step.h"
#include "tui/screen/steps.h"
#include "tui/screen/views.h"

#define TIME_WIDTH_MIN 60
#define LABEL_CELLS 10

static void draw_lead(const struct steps *steps, const struct step *step, struct pen *pen)
{
	int digits = snprintf(NULL, 0, "%zu", steps->timeline.steps.len);
	bool paired = step->partner && step->partner == steps_selected(steps);
	bool roomy = pen_room(pen) >= TIME_WIDTH_MIN;

	pen_printf(pen, paired ? STYLE_KEY : STYLE_QUIET, "%*zu ", digits, step->number);
	if (roomy && steps->timeline.row.tally.start != TIME_NONE)
		pen_printf(pen, STYLE_QUIET, "%-8s ",
			   step->event.time ? time_local(step->event.time, "%H:%M:%S").text : "");
	pen_str(pen, STYLE_FAILURE, step_is_error(step) ? sign("✗ ", "x ") : "  ");
}

static void draw_nesting(const struct steps *steps, const struct step *step, struct pen *pen)
{
	const struct step_state *state = &steps->states[step->number - 1];
	size_t depth = MIN(step->depth, pen_room(pen) / 8);

	for (size_t i = 0; i < depth; i++)
		pen_str(pen, STYLE_QUIET, sign("│ ", "| "));
	struct pen label = pen_take(pen, LABEL_CELLS);

	if (step->event.kind == EVENT_TOOL_RESULT && step->partner)
		pen_str(&label, STYLE_QUIET, sign("└ ", "` "));
	pen_str(&label, tone_style(step_tone(step)), step_label(step));
	if (state->folded)
		pen_printf(pen, STYLE_KEY, "%s%zu ", sign("▸ ", "+"), state->inside);
	else if (state->inside)
		pen_str(pen, STYLE_KEY, sign("▾ ", "- "));
}

/* The summary starts with the tool's name, which a result right below its call need not repeat. */
static void draw_summary(const struct step *step, bool below_call, struct pen *pen)
{
	bool quiet = step->event.kind == EVENT_TOOL_RESULT || step_tone(step) == TONE_QUIET;
	struct buf text = {0};
	struct buf tool = {0};

	step_flags(step, &text);
	if (text.len) {
		enum style style = step_is_error(step) ? STYLE_FAILURE : STYLE_WARNING;

		pen_str(pen, style, "[");
		pen_text(pen, style, buf_slice(&text));
		pen_str(pen, style, "] ");
	}
	if (step->event.kind == EVENT_TOOL_RESULT && step->partner && !below_call)
		pen_printf(pen, STYLE_QUIET, "of %zu: ", step->partner->number);
	text.len = 0;
	step_summary(step, &text);
	struct slice summary = buf_slice(&text);

	if (json_given(step->event.tool))
		json_decode(step->event.tool, &tool);
	if (tool.len && slice_skip(&summary, buf_slice(&tool)) && !below_call)
		pen_text(pen, quiet ? STYLE_QUIET : STYLE_STRONG, buf_slice(&tool));
	pen_text(pen, quiet ? STYLE_QUIET : STYLE_PLAIN,
		 below_call ? slice_trim(summary) : summary);
	buf_free(&text);
	buf_free(&tool);
}

void steps_draw_row(struct view *view, size_t row, struct pen *pen)
{
	const struct steps *steps = steps_of(view);
	const struct step *step = steps_at(steps, row);
	bool is_result = step->event.kind == EVENT_TOOL_RESULT;
	int64_t took = 0;

	if (is_result && pen_room(pen) >= TIME_WIDTH_MIN && step_duration(step, &took))
		pen_right(pen, STYLE_QUIET, " %s", time_duration(took).text);
	draw_lead(steps, step, pen);
	draw_nesting(steps, step, pen);
	draw_summary(step, is_result && row && step->partner == steps_at(steps, row - 1), pen);
}

static void add_step(struct page *page, const struct step *step)
{
	struct buf heading = {0};
	struct buf flags = {0};
	int64_t took = 0;

	buf_printf(&heading, "step %zu: %s", step->number, step_label(step));
	if (json_given(step->event.tool) || step->event.kind == EVENT_OTHER) {
		buf_add_byte(&heading, ' ');
		buf_add(&heading, slice_head(step->event.kind == EVENT_OTHER
						     ? event_kind_text(&step->event, &page->arena)
						     : json_text(step->event.tool, &page->arena),
					     60));
	}
	if (step->event.kind == EVENT_TOOL_RESULT && step_duration(step, &took))
		buf_printf(&heading, ", after %s", time_duration(took).text);
	step_flags(step, &flags);
	if (flags.len)
		buf_printf(&heading, " [%s]", buf_str(&flags));
	page_add(page, LINE_HEADING, 0, arena_adopt(&page->arena, &heading));
	page_tone(page, step_tone(step) == TONE_QUIET ? TONE_PLAIN : step_tone(step));
	step_content(step, page);
	buf_free(&flags);
}

void steps_detail(struct view *view, struct page *page)
{
	const struct step *selected = steps_selected(steps_of(view));
	struct step step = *selected;

	/* A replay must not show what has not happened yet. */
	if (view->ops->ends_at_cursor && step.partner && step.partner > selected)
		step.partner = NULL;
	add_step(page, &step);
	if (step.partner)
		add_step(page, step.partner);
	page_printf(page, LINE_HEADING, "about step %zu", step.number);
	step_facts(&step, page);
}

void steps_draw_status(struct view *view, struct pen *pen)
{
	const struct steps *steps = steps_of(view);
	const struct step *step = steps_selected(steps);

	if (step)
		pen_printf(pen, STYLE_PLAIN, "step %s of %s  ", text_count(step->number).text,
			   text_count(steps->timeline.steps.len).text);
	if (steps->timeline.failed)
		pen_printf(pen, STYLE_FAILURE, "%s FAILED  ",
			   text_count(steps->timeline.failed).text);
	if (steps->folded_hidden)
		pen_printf(pen, STYLE_QUIET, "%s folded (Z)  ",
			   text_count(steps->folded_hidden).text);
	if (steps->routine_hidden)
		pen_printf(pen, STYLE_QUIET, "%s bookkeeping hidden (b)",
			   text_count(steps->routine_hidden).text);
}

const char *steps_empty(struct view *view)
{
	if (view->filtered_out)
		return "No step passes the filter. Press \\ to change it.";
	return steps_of(view)->routine_hidden
		       ? "This session holds only bookkeeping. Press b to see it."
		       : "This session has no step yet.";
}
