/* Printing a whole session, part by part. */
#include "tui/print/session.h"

#include "replay/effects/table.h"
#include "replay/render/step.h"
#include "schema/codec/json_write.h"
#include "tui/cli/output.h"

/* How many targets of each type a session's heading names. */
#define CHANGES_NAMED 3

/* The column at which the words before a count of folded steps end. */
#define FOLDED_INDENT 29

bool print_allows_session(const struct reader *reader, const struct timeline *timeline)
{
	bool allowed = filter_allows_row(&reader->filter, &timeline->row);

	if (!allowed)
		say("the filters leave out all of that session");
	return allowed;
}

struct session_printer {
	struct reader *reader;
	const struct call *call;
	struct listing listing;
	struct session_notes notes;
	size_t parts, printed, left_out, filtered_out;
	size_t folded[EVENT_KINDS]; /* since the last step that was printed */
};

static bool is_folded(const struct session_printer *printer, const struct step *step)
{
	const struct session_note *first = NULL;

	return (step->event.flags & EVENT_FOLDED) && !printer->listing.only &&
	       !call_flag(printer->call, "full") && !filter_needs_steps(&printer->reader->filter) &&
	       step->proof != STEP_FAILED && !step->marks &&
	       !notes_at(&printer->notes, step->number, &first);
}

/* A harness's start alone is hundreds of observed steps. */
static bool hides_bookkeeping(const struct session_printer *printer, const struct step *step)
{
	return printer->listing.hide_bookkeeping ||
	       ((step->event.flags & EVENT_OBSERVED) && !printer->listing.only &&
		printer->listing.form == FORM_CONTENT &&
		!filter_needs_steps(&printer->reader->filter));
}

static void print_folded(struct session_printer *printer)
{
	struct buf *out = &printer->reader->out;
	size_t kinds = 0;

	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		const size_t count = printer->folded[kind];

		if (count)
			buf_printf(out, "%*s%s %s step%s", kinds ? 0 : FOLDED_INDENT,
				   kinds ? ", " : "+ folded: ", text_count(count).text,
				   event_kind_name(kind), plural(count));
		kinds += count > 0;
		printer->folded[kind] = 0;
	}
	if (kinds)
		buf_add_str(out, " (see --full)\n");
}

static void print_json(struct session_printer *printer, const struct timeline *timeline,
		       const struct step *step)
{
	const struct known_secrets *known = printer->reader->known;
	struct buf *out = &printer->reader->out;

	buf_add_byte(out, '{');
	print_step_members(out, known, timeline, step);
	notes_put_member(out, known, &printer->notes, step->number);
	if (!printer->printed++)
		notes_put_member(out, known, &printer->notes, 0);
	reader_put_log(printer->reader, printer->call);
	buf_add_str(out, "}\n");
}

static void print_changes(struct reader *reader, const struct timeline *timeline)
{
	struct buf text = {0};

	effects_summarize(reader->catalog, timeline, reader->known, CHANGES_NAMED, &text);
	for (struct slice rest = buf_slice(&text), line; slice_split(&rest, '\n', &line);) {
		output_logged(&reader->out, line, COLOUR_NONE);
		buf_add_byte(&reader->out, '\n');
	}
	buf_add_str(&reader->out, text.len ? "\n" : "");
	buf_free(&text);
}

static void print_part(struct session_printer *printer, const struct timeline *timeline)
{
	const struct call *call = printer->call;
	const struct listing listing = printer->listing;
	const bool json = call_flag(call, "json");
	struct session_notes *notes = &printer->notes;
	struct reader *reader = printer->reader;

	notes_load(notes, timeline);
	for (size_t i = 0; i < notes->list.len; i++)
		reader->damaged |= notes->list.items[i].proof == STEP_FAILED;
	if (!printer->parts++ && !json) {
		print_session_heading(&reader->out, reader->known, timeline);
		if (!listing.only && !filter_needs_steps(&reader->filter))
			print_changes(reader, timeline);
		print_notes(&reader->out, reader->known, notes, 0);
	}
	for (size_t i = 0; i < timeline->steps.len && output_flush(&reader->out); i++) {
		const struct step *step = &timeline->steps.items[i];

		if (listing.only && listing.only != step->number)
			continue;
		if (!filter_allows_step(&reader->filter, step)) {
			printer->filtered_out += !json;
			continue;
		}
		reader->revoked |= (step->marks & STEP_KEY_REVOKED) != 0;
		if (json) {
			print_json(printer, timeline, step);
		} else if (is_folded(printer, step)) {
			printer->folded[step->event.kind]++;
		} else if (hides_bookkeeping(printer, step) && step_is_bookkeeping(step, notes)) {
			printer->left_out++;
		} else {
			print_folded(printer);
			print_step(&reader->out, reader->known, step, listing.form);
			print_notes(&reader->out, reader->known, notes, step->number);
		}
	}
}

bool print_session(struct reader *reader, const struct call *call, const struct timeline *timeline,
		   struct listing listing, struct err *err)
{
	struct session_printer printer = {reader, call, .listing = listing};
	struct parts parts = {reader->catalog, .held = timeline};
	struct buf *out = &reader->out;

	if (listing.only)
		print_part(&printer, timeline);
	while (!listing.only && output_flush(out) && parts_next(&parts)) {
		if (reader->known && parts.given != timeline)
			known_gather(&reader->secrets, parts.given);
		print_part(&printer, parts.given);
	}
	print_folded(&printer);
	if (printer.left_out)
		buf_printf(out, "\n%s left out; add --full to list %s\n",
			   text_amount(printer.left_out, "bookkeeping step").text,
			   printer.left_out == 1 ? "it" : "them");
	if (printer.filtered_out)
		buf_printf(out, "\n%s left out by the filters\n",
			   text_amount(printer.filtered_out, "step").text);
	notes_free(&printer.notes);
	return reader_finish_parts(reader, &parts, err);
}
