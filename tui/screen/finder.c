#include "tui/screen/finder.h"

#include <stdlib.h>

static void start_over(struct finder *finder)
{
	finder->hits.len = finder->scanned = 0;
	finder->current = SIZE_MAX;
	finder->complete = finder->wrapped = false;
}

void finder_forget(struct finder *finder)
{
	start_over(finder);
	finder->counting = finder->pending = false;
}

void finder_set(struct finder *finder, struct slice needle)
{
	buf_set(&finder->needle, needle);
	finder_forget(finder);
}

size_t finder_place(struct finder *finder, struct view *view)
{
	const struct pane *pane = &view->pane;

	if (!view_reads_detail(view))
		return view_selected_item(view);
	return finder->in_detail && finder->current >= pane->top &&
			       finder->current < pane->top + pane->height
		       ? finder->current
		       : pane->top;
}

void finder_jump(struct finder *finder, size_t from, bool backward)
{
	finder->counting = finder->pending = finder->needle.len > 0;
	finder->from = from;
	finder->backward = backward;
}

static void follow_view(struct finder *finder, struct view *view)
{
	bool in_detail = view_reads_detail(view);
	size_t detail_of = in_detail ? view->cursor : 0;
	size_t detail_width = in_detail && !view->pane.unwrapped ? view->pane.width : 0;

	if (finder->version != view->version || finder->in_detail != in_detail ||
	    finder->detail_of != detail_of || finder->detail_width != detail_width ||
	    (in_detail && !view->detail_fresh))
		start_over(finder);
	finder->version = view->version;
	finder->in_detail = in_detail;
	finder->detail_of = detail_of;
	finder->detail_width = detail_width;
	if (in_detail)
		view_prepare_detail(view);
}

static void scan(struct finder *finder, struct view *view)
{
	int64_t deadline = time_monotonic() + WORK_SLICE;
	struct slice needle = buf_slice(&finder->needle);

	while (!finder->complete && time_monotonic() < deadline) {
		size_t at = finder->scanned;

		finder->complete = finder->in_detail
					   ? !pane_has_row(&view->pane, at)
					   : at >= view_items(view) || !view->ops->item_matches;
		if (finder->complete)
			return;
		if (finder->in_detail ? pane_row_matches(&view->pane, at, needle)
				      : view->ops->item_matches(view, at, needle))
			*LIST_PUSH(&finder->hits) = at;
		finder->scanned++;
	}
}

static size_t hits_before(const struct finder *finder, size_t place)
{
	size_t count = 0;

	while (count < finder->hits.len && finder->hits.items[count] < place)
		count++;
	return count;
}

static void jump_if_known(struct finder *finder, struct view *view)
{
	size_t before = hits_before(finder, finder->from);
	size_t count = finder->hits.len;
	bool found = finder->backward
			     ? before && (finder->complete || finder->scanned >= finder->from)
			     : before < count;

	if (!found && !finder->complete)
		return;
	finder->pending = false;
	if (!count)
		return;
	finder->wrapped = !found;
	finder->current = finder->hits.items[(before + count - finder->backward) % count];
	if (finder->in_detail) {
		pane_show_row(&view->pane, finder->current, buf_slice(&finder->needle));
		return;
	}
	view_select_item(view, finder->current);
	view->seek_hit = true;
}

int finder_work(struct finder *finder, struct view *view)
{
	if (!finder->counting)
		return WAIT_IDLE;
	follow_view(finder, view);
	scan(finder, view);
	if (finder->pending)
		jump_if_known(finder, view);
	return finder->complete ? WAIT_IDLE : WAIT_NONE;
}

void finder_draw_status(struct finder *finder, struct view *view, struct pen *pen)
{
	size_t place = finder_place(finder, view);
	size_t before = hits_before(finder, place);
	size_t count = finder->hits.len;
	const char *more = finder->complete ? "" : " so far (still looking)";

	if (!finder->counting)
		return;
	if (!count)
		pen_printf(pen, STYLE_WARNING, "no hit%s  ", more);
	else if (before < count && finder->hits.items[before] == place)
		pen_printf(pen, STYLE_WARNING, "hit %zu of %zu%s%s  ", before + 1, count, more,
			   finder->wrapped && finder->current == place ? ", wrapped" : "");
	else
		pen_printf(pen, STYLE_WARNING, "%zu hit%s%s  ", count, plural(count), more);
}

void finder_free(struct finder *finder)
{
	buf_free(&finder->needle);
	free(finder->hits.items);
}
