/* Printing a step, its notes and a session's heading. */
#include "tui/print/steps.h"

#include "replay/session/details.h"
#include "replay/session/links.h"
#include "replay/session/period.h"
#include "schema/derive/adapter.h"

#define DEPTH_SHOWN 8
#define PIPED_ROW_CELLS 160
#define NUMBER_CELLS 5
#define LINKS_SHOWN 8

static const enum colour tone_colours[] = {
	[TONE_PLAIN] = COLOUR_NONE,   [TONE_USER] = COLOUR_GREEN, [TONE_MODEL] = COLOUR_CYAN,
	[TONE_TOOL] = COLOUR_MAGENTA, [TONE_QUIET] = COLOUR_DIM,  [TONE_WARNING] = COLOUR_YELLOW,
	[TONE_FAILURE] = COLOUR_RED,
};

static void print_links(struct buf *out, const struct session_links *links)
{
	for (size_t i = 0; i < MIN(links->list.len, LINKS_SHOWN); i++) {
		const struct session_link *link = &links->list.items[i];

		buf_printf(out, "\nstep %zu names %s session ", link->step,
			   link->to_parent ? "its parent," : "a child,");
		text_clip(out, link->name, 100);
	}
	if (links->list.len > LINKS_SHOWN)
		buf_printf(out, "\nand %zu more sessions are named", links->list.len - LINKS_SHOWN);
}

static void print_details(struct buf *out, const struct known_secrets *known,
			  const struct session_row *row, const struct session_links *links)
{
	struct arena arena = {0};
	struct details details;
	struct buf line = {0};

	details_of(row, &details);
	/* A parent that a step names is listed with the links. */
	for (size_t i = 0; i < links->list.len; i++)
		if (slice_equal(links->list.items[i].name, details.parent))
			details.parent.len = 0;
	details_describe(&details, &line);
	if (line.len) {
		buf_add_byte(out, '\n');
		output_logged(out, mask_text(known, buf_slice(&line), &arena), COLOUR_NONE);
	}
	arena_free(&arena);
	buf_free(&line);
}

void print_session_heading(struct buf *out, const struct known_secrets *known,
			   const struct timeline *timeline)
{
	const struct session_row *row = &timeline->row;
	const struct tally *tally = &row->tally;
	bool timed = session_is_timed(row);
	struct session_links links = {0};

	output_logged(out, session_name(row), COLOUR_BOLD);
	buf_printf(out, "  @%" PRIu64 ", ", row->id);
	adapter_add_sources(out, &row->sources);
	buf_add_str(out, row->sandbox.len ? ", sandbox " : "");
	output_logged(out, row->sandbox, COLOUR_NONE);
	buf_printf(out, "\n%s %s", timed ? "started" : "received",
		   time_local(session_start(row), "%Y-%m-%d %H:%M:%S %Z").text);
	if (timed)
		buf_printf(out, ", lasted %s", time_duration(tally->end - tally->start).text);
	buf_printf(out, "\n%s, %s, %s", text_amount(tally->steps, "step").text,
		   text_amount(tally->tool_calls, "tool call").text,
		   text_amount(tally->errors, "error").text);
	if (tally->erased)
		buf_printf(out, ", %s erased", text_count(tally->erased).text);
	if (tally->tokens_in || tally->tokens_out)
		buf_printf(out, "; tokens: %s in, %s out", text_count(tally->tokens_in).text,
			   text_count(tally->tokens_out).text);
	links_gather(&links, timeline);
	print_details(out, known, row, &links);
	print_links(out, &links);
	links_free(&links);
	buf_add_str(out, "\n\n");
}

static void print_page(struct buf *out, const struct page *page, size_t margin)
{
	static const enum colour colours[] = {
		[LINE_HEADING] = COLOUR_BOLD, [LINE_FIELD] = COLOUR_DIM,
		[LINE_TEXT] = COLOUR_NONE,    [LINE_ADDED] = COLOUR_GREEN,
		[LINE_REMOVED] = COLOUR_RED,  [LINE_CONTEXT] = COLOUR_NONE,
		[LINE_ASIDE] = COLOUR_DIM,
	};
	const char *gutter = text_is_unicode() ? "│" : "|";
	size_t width = output_width();

	for (size_t i = 0; i < page->lines.len; i++) {
		const struct line *line = &page->lines.items[i];
		size_t used = margin + 2 + line->indent;
		struct slice rest = line->text;

		do {
			buf_printf(out, "%*s", (int)margin, "");
			if (line->style != LINE_HEADING && line->style != LINE_ASIDE) {
				output_logged(out,
					      slice_str(line->style == LINE_FIELD ? ":" : gutter),
					      COLOUR_DIM);
				buf_printf(out, "%*s", rest.len ? (int)line->indent + 1 : 0, "");
			}
			output_logged(out,
				      text_wrap(&rest, width > used + 8 ? width - used : SIZE_MAX),
				      colours[line->style]);
			buf_add_byte(out, '\n');
		} while (rest.len);
	}
}

void print_page_masked(struct buf *out, const struct known_secrets *known, struct page *page,
		       size_t margin)
{
	mask_page(known, page);
	print_page(out, page, margin);
	page_free(page);
}

/* Gives the cells used. */
static size_t print_lead(struct buf *out, const struct step *step)
{
	size_t depth = MIN(step->depth, DEPTH_SHOWN);
	struct buf flags = {0};
	struct buf lead = {0};

	buf_printf(&lead, "%*zu %-8s ", NUMBER_CELLS - 1, step->number,
		   step->event.time == TIME_NONE ? ""
						 : time_local(step->event.time, "%H:%M:%S").text);
	output_logged(out, buf_slice(&lead), COLOUR_DIM);
	size_t cells = lead.len;

	lead.len = 0;
	buf_printf(&lead, "%*s%-9s ", (int)depth * 2, "", step_label(step));
	step_byline(step, &lead);
	step_flags(step, &flags);
	if (flags.len)
		buf_printf(&lead, "[%s] ", buf_str(&flags));
	output_logged(out, buf_slice(&lead), tone_colours[step_tone(step)]);
	cells += text_cells(buf_slice(&lead), SIZE_MAX - 1);
	buf_free(&flags);
	buf_free(&lead);
	return cells;
}

static void print_subject(struct buf *out, const struct step *step)
{
	const struct event *event = &step->event;
	struct arena arena = {0};
	int64_t duration = 0;

	if (event->kind == EVENT_OTHER)
		text_clip(out, event_kind_text(event, &arena), 60);
	else if (json_given(event->tool))
		text_clip(out, json_text(event->tool, &arena), 60);
	else if (event->kind == EVENT_DECISION)
		text_clip(out, json_text(event->model, &arena), 60);
	bool named = out->len && out->ptr[out->len - 1] != ' ';
	output_colour(out, COLOUR_DIM);
	if (step->partner && event->kind == EVENT_TOOL_RESULT)
		buf_printf(out, " of step %zu", step->partner->number);
	if (event->kind == EVENT_TOOL_RESULT && step_duration(step, &duration))
		buf_printf(out, ", after %s", time_duration(duration).text);
	if (json_given(event->agent)) {
		buf_add_str(out, named ? " (agent " : "(agent ");
		text_clip(out, json_text(event->agent, &arena), 24);
		buf_add_byte(out, ')');
	}
	output_colour(out, COLOUR_NONE);
	arena_free(&arena);
}

static void end_line(struct buf *out)
{
	while (out->len && out->ptr[out->len - 1] == ' ')
		out->len--;
	buf_add_byte(out, '\n');
}

/* A sub-agent is named beside what it is told and what it says. */
static void print_row(struct buf *out, const struct step *step, size_t cells)
{
	struct buf summary = {0};
	struct buf name = {0};

	if (step->event.kind == EVENT_MESSAGE && json_given(step->event.agent)) {
		json_decode(step->event.agent, &name);
		text_shorten(&summary, buf_slice(&name), 24);
		buf_add_str(&summary, ": ");
	}
	step_one_line(step, &summary);
	text_clip_path(out, buf_slice(&summary), cells);
	buf_free(&summary);
	buf_free(&name);
}

void print_step(struct buf *out, const struct known_secrets *known, const struct step *step,
		enum step_form form)
{
	size_t width = output_width() ? output_width() : PIPED_ROW_CELLS;
	struct page page = {0};
	struct step shown = mask_step(known, step, &page.arena);
	size_t used = print_lead(out, step);

	/* The harness's bookkeeping would drown the run. */
	if (form == FORM_ROW ||
	    (form == FORM_CONTENT && (step->event.flags & (EVENT_ROUTINE | EVENT_OBSERVED)))) {
		print_row(out, &shown, width > used + 10 ? width - used : 10);
	} else {
		print_subject(out, &shown);
		step_content(&shown, &page);
		if (form == FORM_FULL)
			step_metadata(&shown, &page);
	}
	end_line(out);
	print_page(out, &page, NUMBER_CELLS + 2 * MIN(step->depth, DEPTH_SHOWN));
	page_free(&page);
}

void print_step_members(struct buf *out, const struct known_secrets *known,
			const struct timeline *timeline, const struct step *step)
{
	struct arena arena = {0};
	const struct step shown = mask_step(known, step, &arena);

	step_put_members(out, timeline, &shown);
	arena_free(&arena);
}

void print_notes(struct buf *out, const struct known_secrets *known,
		 const struct session_notes *notes, size_t step)
{
	const struct session_note *first = NULL;
	size_t count = notes_at(notes, step, &first);
	struct page page = {0};

	for (size_t i = 0; i < count; i++) {
		const struct session_note *note = &first[i];

		page_printf(&page, LINE_HEADING, "%s%s%s%.*s, %s, record %" PRIu64,
			    note->proof == STEP_FAILED ? "[PROOF FAILED] " : "",
			    note->gone ? note->gone : "", note->gone ? " note" : "NOTE by ",
			    SLICE_FMT(note->author),
			    time_local(note->time, "%Y-%m-%d %H:%M %Z").text, note->record);
		if (note->judgement.len)
			page_add(&page, LINE_FIELD, 0,
				 mask_text(known, note->judgement, &page.arena));
		if (note->text.len)
			page_add_text(&page, LINE_TEXT, 0, 0,
				      mask_text(known, note->text, &page.arena));
	}
	print_page(out, &page, step ? NUMBER_CELLS : 0);
	if (count && !step)
		buf_add_byte(out, '\n');
	page_free(&page);
}
