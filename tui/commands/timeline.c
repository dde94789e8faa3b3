/* `timeline`: print the steps of many sessions in the order of time. */
#include "replay/session/short_names.h"
#include "replay/session/time_order.h"
#include "schema/base/timestamp.h"
#include "schema/codec/json_write.h"
#include "tui/cli/commands.h"
#include "tui/print/hits.h"

#define NAME_CELLS_MAX 24
#define PIPED_ROW_CELLS 200
#define TIME_CELLS 10

/* A row waits in `order` as its reference, a NUL, its step, a NUL and the lines of its notes. */
struct merging {
	const struct call *call;
	struct reader reader;
	struct time_order order;
	struct session_notes notes;
	struct buf name, piece;
	uint64_t session;
	size_t reference_cells, left_out;
	bool json, session_noted;
};

static void add_json(struct merging *merging, const struct timeline *part, const struct step *step)
{
	struct reader *reader = &merging->reader;
	struct buf *out = &merging->piece;

	buf_add_byte(out, '{');
	print_step_members(out, reader->known, part, step);
	notes_put_member(out, reader->known, &merging->notes, step->number);
	if (!merging->session_noted)
		notes_put_member(out, reader->known, &merging->notes, 0);
	if (merging->call->logs.len > 1)
		json_put_string(out, "log", slice_str(reader->log));
	buf_add_str(out, "}\n");
}

static void add_row(struct merging *merging, const struct step *step)
{
	const struct known_secrets *known = merging->reader.known;
	struct buf *out = &merging->piece;
	struct arena arena = {0};
	struct buf text = {0};
	const struct step shown = mask_step(known, step, &arena);

	text_escape(out, buf_slice(&merging->name));
	buf_printf(out, ":%zu%s", step->number,
		   reference_suffix(&merging->reader.spellings, merging->reader.catalog,
				    merging->session, (struct citation){step->cited, step->part})
			   .text);
	merging->reference_cells =
		MAX(merging->reference_cells, text_cells(buf_slice(out), SIZE_MAX - 1));
	buf_add_byte(out, 0);
	buf_printf(&text, "%-9s ", step_label(step));
	step_summary(&shown, &text);
	text_escape(out, buf_slice(&text));
	buf_add_byte(out, 0);
	if (!merging->session_noted)
		print_notes(out, known, &merging->notes, 0);
	print_notes(out, known, &merging->notes, step->number);
	buf_free(&text);
	arena_free(&arena);
}

/* On a terminal a UUID is shortened, and a long name gives way to the id, which `show` takes too.
 */
static void name_session(struct merging *merging, const struct session_row *row)
{
	struct reader *reader = &merging->reader;
	struct buf *name = &merging->name;

	name->len = 0;
	reference_spell(&reader->spellings, reader->catalog, (struct reference){row->id, 0},
			row->sandbox, session_name(row), name);
	if (output_is_terminal() && slice_equal(buf_slice(name), session_name(row)))
		name->len = short_name(reader->catalog, session_name(row)).len;
	if (output_is_terminal() && text_cells(buf_slice(name), NAME_CELLS_MAX) > NAME_CELLS_MAX) {
		name->len = 0;
		buf_printf(name, "@%" PRIu64, row->id);
	}
}

static bool learn_session(struct merging *merging, const struct timeline *part, struct err *err)
{
	struct reader *reader = &merging->reader;

	if (part->row.id == merging->session) {
		if (reader->known)
			known_gather(&reader->secrets, part);
		return true;
	}
	merging->session = part->row.id;
	merging->session_noted = false;
	if (!merging->json)
		name_session(merging, &part->row);
	known_free(&reader->secrets);
	return reader_learn_secrets(reader, merging->call, part, err);
}

static bool take_part(struct merging *merging, const struct timeline *part, struct err *err)
{
	struct reader *reader = &merging->reader;
	const bool all =
		merging->json || call_flag(merging->call, "full") || reader->filter.kind.ptr;

	reader->damaged |= part->failed > 0;
	/* A part of a longer session is read anyway, for the secrets that later parts repeat. */
	if (part->starts && part->ends && !filter_allows_some_step(&reader->filter, part))
		return true;
	bool ok = learn_session(merging, part, err);

	notes_load(&merging->notes, part);
	for (size_t i = 0; ok && i < part->steps.len; i++) {
		const struct step *step = &part->steps.items[i];

		if (!filter_allows_step(&reader->filter, step))
			continue;
		if (!all && step_is_bookkeeping(step, &merging->notes)) {
			merging->left_out++;
			continue;
		}
		reader->revoked |= (step->marks & STEP_KEY_REVOKED) != 0;
		merging->piece.len = 0;
		if (merging->json)
			add_json(merging, part, step);
		else
			add_row(merging, step);
		merging->session_noted = true;
		ok = time_order_add(&merging->order, step->when, buf_slice(&merging->piece), err);
	}
	return ok;
}

static bool read_log(struct merging *merging, struct err *err)
{
	struct reader *reader = &merging->reader;
	struct sweep sweep = {reader->catalog, &reader->filter, .hashes = merging->json};
	bool ok = true;

	merging->session = 0;
	while (ok && !sweep.done) {
		const struct timeline *part = NULL;

		progress_show("reading sessions", sweep.position, sweep.end);
		ok = sweep_next(&sweep, &part, err) && (!part || take_part(merging, part, err));
	}
	reader_take_damage(reader, &sweep);
	sweep_free(&sweep);
	return ok;
}

static void print_row(struct merging *merging, int64_t when, struct slice piece)
{
	const size_t width = output_width() ? output_width() : PIPED_ROW_CELLS;
	const size_t used = TIME_CELLS + merging->reference_cells + 2;
	struct buf *out = &merging->reader.out;
	struct slice reference;
	struct slice step;

	slice_cut(&piece, 0, &reference);
	slice_cut(&piece, 0, &step);
	output_logged(out, slice_str(time_local(when, "%H:%M:%S  ").text), COLOUR_DIM);
	output_colour(out, COLOUR_BOLD);
	text_pad(out, reference, merging->reference_cells + 2);
	output_colour(out, COLOUR_NONE);
	text_clip(out, slice_trim(step), width > used + 20 ? width - used : 20);
	buf_add_byte(out, '\n');
	buf_add(out, piece);
}

static bool print_all(struct merging *merging, struct err *err)
{
	struct buf *out = &merging->reader.out;
	struct short_text day = {0};
	struct slice piece;
	int64_t when = 0;
	bool ok = true;

	if (!merging->piece.ptr && !merging->json)
		say("no step matches");
	if (merging->piece.ptr)
		output_use_pager();
	while (output_flush(out) && (ok = time_order_next(&merging->order, &when, &piece, err)) &&
	       piece.ptr) {
		if (merging->json) {
			buf_add(out, piece);
			continue;
		}
		const struct short_text today = time_local(when, "%Y-%m-%d %Z");

		if (strcmp(today.text, day.text) != 0)
			buf_printf(out, "%s%s\n", *day.text ? "\n" : "", today.text);
		day = today;
		print_row(merging, when, piece);
	}
	if (ok && merging->left_out)
		buf_printf(out, "\n%s left out; --full lists all\n",
			   text_amount(merging->left_out, "bookkeeping step").text);
	return ok;
}

static enum status run(struct call *call)
{
	struct merging merging = {call, .json = call_flag(call, "json")};
	struct err err;
	bool ok = true;

	while (ok && (ok = reader_next_log(&merging.reader, call, &err)) && merging.reader.catalog)
		ok = read_log(&merging, &err);
	ok = ok && print_all(&merging, &err);
	time_order_free(&merging.order);
	notes_free(&merging.notes);
	buf_free(&merging.name);
	buf_free(&merging.piece);
	return reader_finish(&merging.reader, ok, &err);
}

static const struct option command_options[] = {
	{"full", .help = "List bookkeeping steps too"},
	OPTION_REVEAL,
	OPTION_JSON,
	{0},
};

const struct command command_timeline = {
	.name = "timeline",
	.group = GROUP_READ,
	.summary = "List the steps of many sessions in time order",
	.usage = "[BUNDLE]",
	.description =
		"Prints the steps that the filters choose, from all sessions, oldest first and\n"
		"with investigators' notes. A tag on a run chooses all of its steps; a tag on a\n"
		"step chooses that step, with its call or result. Times are the senders' own. A\n"
		"step without one takes that of the step before it, or else when it arrived.",
	.examples = "tracewax timeline --tag leak\n"
		    "tracewax timeline --from 2h --tool Bash\n"
		    "tracewax timeline --session run-7 --session run-9 --json",
	.options = command_options,
	.bundles = true,
	.filters = true,
	.several_logs = true,
	.run = run,
};
