/* A search of all sessions, with the hits listed as they come. */
#include <stdlib.h>

#include "tui/views/hit_list.h"

#define HITS_MAX 100000
#define TIME_WIDTH_MIN 60

struct result {
	struct log *log;
	size_t hit; /* its place among the search's */
};

struct results {
	struct hit_list hits;

	struct search search;
	LIST(struct result) rows;
	size_t sorted; /* how many there were when they were last put in time order */
	size_t sessions;
};

static struct results *results_of(struct view *view)
{
	return (struct results *)view;
}

static const struct hit *hit_in(struct view *view, size_t row)
{
	return &results_of(view)->search.hits.items[results_of(view)->rows.items[row].hit];
}

static struct place place_of(struct view *view, size_t row)
{
	return (struct place){results_of(view)->rows.items[row].log, hit_in(view, row)->session,
			      hit_in(view, row)->step};
}

static struct place place(struct view *view)
{
	return view->rows ? place_of(view, view->cursor) : (struct place){0};
}

static void close_results(struct view *view)
{
	struct results *results = results_of(view);

	pattern_free(results->search.pattern);
	search_free(&results->search);
	free(results->rows.items);

	hit_list_close(&results->hits);
}

static void start_over(struct view *view)
{
	struct results *results = results_of(view);

	search_forget(&results->search);
	results->search.reveal = view->ui->reveal;
	results->rows.len = results->sorted = results->sessions = 0;
	hit_list_begin_sweep(&results->hits, view->ui->logs, &results->search.sweep);
	hit_list_empty(&results->hits);
}

static bool advance(struct view *view, struct err *err)
{
	struct results *results = results_of(view);
	struct search *search = &results->search;
	bool ok = search_advance(search, err);
	bool overflowing = search->hits.len > HITS_MAX;

	search->hits.len = MIN(search->hits.len, HITS_MAX);
	results->sessions += search->hits.len > results->rows.len;
	while (results->rows.len < search->hits.len) {
		size_t row = results->rows.len;

		*LIST_PUSH(&results->rows) = (struct result){results->hits.sweeping, row};
		hit_list_fit_reference(&results->hits, place_of(view, row),
				       hit_in(view, row)->name);
	}
	return ok && (!overflowing ||
		      err_set(err, ERR_INPUT,
			      "There are more than %s matches; try a longer text or a filter.",
			      text_count(HITS_MAX).text));
}

static int by_time(const void *left, const void *right, void *hits)
{
	const struct result *a = left;
	const struct result *b = right;
	const struct hit *one = (const struct hit *)hits + a->hit;
	const struct hit *other = (const struct hit *)hits + b->hit;
	const uint64_t ranks[][2] = {{(uint64_t)one->when, (uint64_t)other->when},
				     {one->session, other->session},
				     {one->step, other->step},
				     {a->hit, b->hit}};

	return compare_ranks(ranks, COUNT_OF(ranks));
}

/* A selection that the user made stays on its hit. */
static void sort_rows(struct results *results)
{
	struct view *view = &results->hits.view;
	const size_t selected = results->rows.items[view->cursor].hit;

	qsort_r(results->rows.items, results->rows.len, sizeof(struct result), by_time,
		results->search.hits.items);
	results->sorted = results->rows.len;
	for (size_t row = 0; view->moved && row < results->rows.len; row++)
		if (results->rows.items[row].hit == selected)
			view->cursor = row;
	view->seek_hit |= results->rows.items[view->cursor].hit != selected;
	view_changed(view, results->rows.len);
}

static int work(struct view *view)
{
	struct results *results = results_of(view);
	int wait = hit_list_sweep(&results->hits, &results->search.sweep, advance);

	hit_list_grow(&results->hits, results->search.hits.len);
	/* While hits come in, sorting at each doubling keeps its cost down. */
	if (results->rows.len > results->sorted * (results->hits.sweeping ? 2 : 1))
		sort_rows(results);
	return wait;
}

static void draw_row(struct view *view, size_t row, struct screen_line *out)
{
	if (cells_left(out) >= TIME_WIDTH_MIN)
		draw_str(out, STYLE_QUIET, time_local(hit_in(view, row)->when, "%F %R  ").text);
	hit_list_draw_reference(&results_of(view)->hits, place_of(view, row),
				hit_in(view, row)->name, out);
	hit_list_draw_hit(hit_in(view, row), "", out);
}

static void detail(struct view *view, struct page *page)
{
	hit_list_add_hit(&results_of(view)->hits, hit_in(view, view->cursor), page);
}

static void draw_status(struct view *view, struct screen_line *out)
{
	struct results *results = results_of(view);

	draw_place(view, out, "match");
	if (view->rows)
		draw_printf(out, STYLE_PLAIN, " in %s",
			    text_amount(results->sessions, "session").text);
	else
		draw_str(out, STYLE_PLAIN, "no match");
	hit_list_draw_sweep(&results->hits, &results->search.sweep, out);
	if (pattern_gave_up(results->search.pattern))
		draw_str(out, STYLE_WARNING, "  the pattern was too slow for some texts");
}

static const char *empty(struct view *view)
{
	if (results_of(view)->hits.sweeping || results_of(view)->hits.stopped)
		return NULL;
	return "No step holds that text. Press S to search for another; a capital makes case count.";
}

static bool matches(struct view *view, size_t row, struct target target)
{
	return hit_contains(hit_in(view, row), target.text);
}

static int64_t time_of(struct view *view, size_t row)
{
	return hit_in(view, row)->when;
}

static const struct view_ops ops = {
	.scope = IN_SEARCH,
	.name = "search ",
	.close = close_results,
	.draw_row = draw_row,
	.empty = empty,
	.detail = detail,
	.draw_status = draw_status,
	.list_percent = 55,
	.work = work,
	.act = hit_list_act,
	.reload = start_over,
	.marked = hit_list_marked,
	.record = hit_list_record,
	.place = place,
	.item_matches = matches,
	.item_time = time_of,
};

static void search_entered(struct ui *ui, struct slice text)
{
	struct slice wanted = text;
	unsigned flags = slice_skip(&wanted, SLICE("--regex ")) ? PATTERN_REGEX : 0;
	struct pattern *pattern = NULL;
	struct err err;

	if (!text.len)
		return;
	if (!pattern_compile(wanted, flags, &pattern, &err)) {
		ui_error(ui, &err);
		return;
	}
	struct results *results = view_new(ui, &ops, sizeof(*results));

	results->search.pattern = pattern;
	buf_add(&results->hits.view.title, wanted);
	if (ui_top(ui)->ops == &ops)
		ui_pop(ui);
	ui_push(ui, &results->hits.view);
	start_over(&results->hits.view);
	if (ui->stack.items[ui->stack.len - 2]->ops->scope == IN_SESSIONS)
		ui_inherit_filter(ui);
}

void open_search_view(struct ui *ui, struct slice argument)
{
	if (argument.len)
		search_entered(ui, argument);
	else
		prompt_open(ui,
			    (struct prompt){.label = "search all sessions: ",
					    .example = "TEXT, or --regex PATTERN",
					    .entered = search_entered},
			    argument);
}
