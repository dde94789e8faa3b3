/* A session as a row and as a page, and the activity of all of them over time. */
#include <stdlib.h>

#include "schema/adapters/adapter.h"
#include "tui/screen/sessions.h"

#define HISTOGRAM_HEIGHT_MIN 16
#define RISK_CELLS 11
#define TIME_WIDTH_MIN 60
#define CALLS_WIDTH_MIN 100

void sessions_add_name(const struct sessions *sessions, const struct session_row *row,
		       struct buf *out)
{
	if (sessions->sandboxes && row->sandbox.len) {
		buf_add(out, row->sandbox);
		buf_add_byte(out, '/');
	}
	buf_add(out, short_name(session_name(row)));
}

static void draw_risk(const struct roll_entry *entry, struct pen pen)
{
	const struct tally *tally = &entry->row.tally;

	if (entry->failed)
		pen_str(&pen, STYLE_ALARM, "FAILED");
	else if (tally->denials)
		pen_printf(&pen, STYLE_WARNING, "%s denied", text_rounded(tally->denials).text);
	else if (tally->errors)
		pen_printf(&pen, STYLE_WARNING, "%s error%s", text_rounded(tally->errors).text,
			   plural(tally->errors));
	else if (tally->unparsed)
		pen_printf(&pen, STYLE_WARNING, "%s unparsed", text_rounded(tally->unparsed).text);
	else if (tally->erased)
		pen_str(&pen, STYLE_QUIET, "erased");
	else if (entry->row.counted && !tally->ended)
		pen_str(&pen, STYLE_QUIET, "no end");
}

/* The heading and the rows go through here, so that they cannot part. `entry` is NULL for that. */
static void draw_columns(struct sessions *sessions, const struct roll_entry *entry, struct pen *pen)
{
	size_t width = pen_room(pen);
	enum style style = entry ? STYLE_PLAIN : STYLE_QUIET;
	const struct session_row *row = entry ? &entry->row : &(struct session_row){0};
	struct buf name = {0};

	sessions_add_name(sessions, row, &name);
	pen_column(pen, entry ? STYLE_STRONG : style, entry ? buf_slice(&name) : SLICE("SESSION"),
		   MIN(sessions->name_cells, width < TIME_WIDTH_MIN ? width / 2 : width / 3));
	buf_free(&name);
	pen_take(pen, 2);
	if (entry)
		draw_risk(entry, pen_take(pen, RISK_CELLS));
	else
		pen_column(pen, style, SLICE("RISK"), RISK_CELLS);
	if (width >= TIME_WIDTH_MIN) {
		const char *form = width >= CALLS_WIDTH_MIN ? "%Y-%m-%d %H:%M" : "%b %d %H:%M";
		struct short_text time = time_local(entry ? session_start(row) : time_now(), form);

		pen_column(pen, STYLE_QUIET, entry ? slice_str(time.text) : SLICE("STARTED"),
			   strlen(time.text));
		pen_printf(pen, style, "%6s",
			   !entry ? "STEPS"
				  : (row->counted ? text_rounded(row->tally.steps).text : ""));
	}
	if (width >= CALLS_WIDTH_MIN)
		pen_printf(pen, style, "%7s",
			   entry ? text_rounded(
					   add_capped(row->tally.tokens_in, row->tally.tokens_out))
					   .text
				 : "TOKENS");
	pen_take(pen, width >= TIME_WIDTH_MIN ? 2 : 0);
	pen_text(pen, style, entry ? entry->prompt : SLICE("PROMPT"));
}

void sessions_draw_row(struct view *view, size_t row, struct pen *pen)
{
	draw_columns((struct sessions *)view, sessions_at(view, row), pen);
}

static size_t bucket_of(int64_t time, int64_t first, int64_t last, size_t buckets)
{
	size_t bucket =
		(size_t)((double)(time - first) / ((double)(last - first) + 1) * (double)buckets);

	return MIN(bucket, buckets - 1);
}

static int64_t session_end(const struct session_row *row)
{
	return MAX(session_start(row), row->tally.start != TIME_NONE ? row->tally.end : row->last);
}

/* Each session's steps are spread evenly over its time. The selected one's time stands out. */
static void draw_bars(struct view *view, int64_t first, int64_t last, struct pen *pen)
{
	static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	static const char *const letters[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
	const struct session_row *selected = &sessions_at(view, view->cursor)->row;
	size_t buckets = pen_room(pen);
	double *steps = mem_zeroed(buckets, sizeof(*steps));
	double most = 0;

	for (size_t i = 0; i < view->rows; i++) {
		const struct session_row *row = &sessions_at(view, i)->row;
		size_t from = bucket_of(session_start(row), first, last, buckets);
		size_t to = bucket_of(session_end(row), first, last, buckets);

		for (size_t at = from; at <= to; at++) {
			steps[at] += (double)MAX(row->tally.steps, 1) / (double)(to - from + 1);
			most = MAX(most, steps[at]);
		}
	}
	for (size_t at = 0; at < buckets; at++) {
		bool within = at >= bucket_of(session_start(selected), first, last, buckets) &&
			      at <= bucket_of(session_end(selected), first, last, buckets);
		size_t level = steps[at] > 0 ? (size_t)(steps[at] / most * 7) : 0;

		if (steps[at] > 0)
			pen_repeat(pen, within ? STYLE_WARNING : STYLE_MODEL,
				   sign(blocks[level], letters[level]), 1);
		else
			pen_repeat(pen, STYLE_QUIET, sign("·", " "), 1);
	}
	free(steps);
}

static void draw_activity(struct view *view, struct pen *pen)
{
	int64_t first = INT64_MAX;
	int64_t last = 0;

	for (size_t i = 0; i < view->rows; i++) {
		const struct session_row *row = &sessions_at(view, i)->row;

		first = MIN(first, session_start(row));
		last = MAX(last, session_end(row));
	}
	bool days = last - first > 7 * TIME_DAY;

	pen_printf(pen, STYLE_QUIET, "%s ",
		   time_local(first, days ? "%Y-%m-%d" : "%Y-%m-%d %H:%M").text);
	pen_right(pen, STYLE_QUIET, " %s ",
		  time_local(last, days ? "%Y-%m-%d %Z" : "%b %d %H:%M %Z").text);
	if (pen_room(pen))
		draw_bars(view, first, last, pen);
}

size_t sessions_head_lines(struct view *view, size_t height)
{
	if (!view->rows)
		return 0;
	return height >= HISTOGRAM_HEIGHT_MIN && terminal_width() >= TIME_WIDTH_MIN;
}

void sessions_draw_head(struct view *view, size_t line, struct pen *pen)
{
	(void)line;
	draw_activity(view, pen);
}

void sessions_draw_labels(struct view *view, struct pen *pen)
{
	draw_columns((struct sessions *)view, NULL, pen);
}

static void add_counts(struct page *page, const struct tally *tally)
{
	const struct {
		uint64_t count;
		const char *noun;
		bool counts;
	} parts[] = {{tally->tool_calls, "call", true},
		     {tally->errors, "error", true},
		     {tally->denials, "denied", false},
		     {tally->unparsed, "unparsed", false},
		     {tally->erased, "erased", false}};
	struct buf line = {0};

	buf_printf(&line, "holds: %s step%s", text_count(tally->steps).text, plural(tally->steps));
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i].count)
			buf_printf(&line, ", %s %s%s", text_count(parts[i].count).text,
				   parts[i].noun, parts[i].counts ? plural(parts[i].count) : "");
	if (tally->tokens_in || tally->tokens_out)
		buf_printf(&line, "; tokens %s in, %s out", text_rounded(tally->tokens_in).text,
			   text_rounded(tally->tokens_out).text);
	page_add(page, LINE_FACT, 0, arena_adopt(&page->arena, &line));
}

static void add_excerpt(struct page *page, const char *heading, enum step_tone tone,
			struct slice text)
{
	if (!text.len)
		return;
	page_add(page, LINE_HEADING, 0, slice_str(heading));
	page_tone(page, tone);
	page_add(page, LINE_TEXT, 0, text);
}

void sessions_detail(struct view *view, struct page *page)
{
	const struct roll_entry *entry = sessions_at(view, view->cursor);
	const struct session_row *row = &entry->row;
	struct buf name = {0};

	buf_add_str(&name, "session: ");
	buf_add(&name, row->sandbox);
	buf_add_str(&name, row->sandbox.len ? "/" : "");
	buf_add(&name, session_name(row));
	buf_printf(&name, " (@%" PRIu64 ", %s)", row->id, adapter_name(row->format));
	page_add(page, LINE_FACT, 0, arena_adopt(&page->arena, &name));
	page_printf(page, LINE_FACT, "%s: %s, for %s%s",
		    row->tally.start != TIME_NONE ? "started" : "received",
		    time_local(session_start(row), "%Y-%m-%d %H:%M:%S %Z").text,
		    time_duration(session_end(row) - session_start(row)).text,
		    row->tally.ended || !row->counted ? "" : "; no end is recorded");
	if (row->counted)
		add_counts(page, &row->tally);
	if (entry->failed) {
		page_printf(page, LINE_HEADING,
			    "FAILED: some of its steps are not what was signed");
		page_tone(page, TONE_FAILURE);
	}
	add_excerpt(page, "first prompt", TONE_USER, entry->prompt);
	add_excerpt(page, "last reply", TONE_MODEL, entry->answer);
}
