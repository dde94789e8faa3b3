#include "tui/screen/sessions.h"

#include <stdlib.h>

#define NAME_CELLS_MAX 40
#define NAMES_MEASURED 500

static struct sessions *sessions_of(struct view *view)
{
	return (struct sessions *)view;
}

static void title(struct view *view, struct buf *out)
{
	(void)view;
	buf_add_str(out, "sessions");
}

static void close_sessions(struct view *view)
{
	roll_free(&sessions_of(view)->roll);
	free(sessions_of(view)->rows.items);
}

static int larger_first(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static int by_risk(const struct roll_entry *a, const struct roll_entry *b)
{
	const struct tally *left = &a->row.tally;
	const struct tally *right = &b->row.tally;
	const uint64_t ranks[][2] = {
		{left->denials, right->denials},
		{left->errors + left->unparsed, right->errors + right->unparsed},
		{!left->ended, !right->ended},
	};

	for (size_t i = 0; i < COUNT_OF(ranks); i++)
		if (ranks[i][0] != ranks[i][1])
			return larger_first(ranks[i][0], ranks[i][1]);
	return 0;
}

static int by_name(struct slice a, struct slice b)
{
	int order = a.len && b.len ? memcmp(a.ptr, b.ptr, MIN(a.len, b.len)) : 0;

	return order ? order : larger_first(b.len, a.len);
}

static int compare(const void *left, const void *right, void *context)
{
	const struct sessions *sessions = context;
	const struct roll_entry *a = &sessions->roll.entries.items[*(const size_t *)left];
	const struct roll_entry *b = &sessions->roll.entries.items[*(const size_t *)right];
	int order = 0;

	if (sessions->order == ORDER_RISK)
		order = by_risk(a, b);
	else if (sessions->order == ORDER_SIZE)
		order = larger_first(a->row.tally.steps, b->row.tally.steps);
	else if (sessions->order == ORDER_NAME)
		order = by_name(session_name(&a->row), session_name(&b->row));
	if (!order)
		order = larger_first((uint64_t)session_start(&a->row),
				     (uint64_t)session_start(&b->row));
	return order ? order : larger_first(a->row.id, b->row.id);
}

static void measure_names(struct sessions *sessions)
{
	struct buf name = {0};

	sessions->name_cells = strlen("SESSION");
	for (size_t row = 0; row < MIN(sessions->rows.len, NAMES_MEASURED); row++) {
		name.len = 0;
		sessions_add_name(sessions, &sessions_at(&sessions->view, row)->row, &name);
		size_t cells = text_cells(buf_slice(&name), NAME_CELLS_MAX);

		sessions->name_cells = MAX(sessions->name_cells, MIN(cells, NAME_CELLS_MAX));
	}
	buf_free(&name);
}

/* A selection that the user made stays on its session, and where it is on the screen. */
static void arrange(struct sessions *sessions)
{
	struct view *view = &sessions->view;
	size_t selected = view->rows && view->moved ? sessions->rows.items[view->cursor] : SIZE_MAX;
	size_t line = view->cursor - MIN(view->cursor, view->top);

	sessions->rows.len = view->filtered_out = view->cursor = 0;
	for (size_t i = 0; i < sessions->roll.entries.len; i++) {
		const struct roll_entry *entry = &sessions->roll.entries.items[i];

		if (entry->allowed)
			*LIST_PUSH(&sessions->rows) = i;
		view->filtered_out += entry->judged && !entry->allowed;
		sessions->sandboxes |=
			entry->row.sandbox.len && !slice_is(entry->row.sandbox, "local");
	}
	if (sessions->rows.len)
		qsort_r(sessions->rows.items, sessions->rows.len, sizeof(size_t), compare,
			sessions);
	for (size_t row = 0; row < sessions->rows.len; row++)
		if (sessions->rows.items[row] == selected)
			view->cursor = row;
	view->top = view->cursor - MIN(view->cursor, line);
	measure_names(sessions);
	view_changed(view, sessions->rows.len);
}

/* True while a row in sight still lacks its preview. */
static bool preview(struct sessions *sessions, int64_t deadline)
{
	struct view *view = &sessions->view;
	size_t reach = MAX(view->height, terminal_height());

	for (size_t i = 0; i < 2 * reach; i++) {
		size_t row = i % 2 ? view->cursor - (i + 1) / 2 : view->cursor + i / 2;

		if (row >= view->rows || sessions_at(view, row)->previewed)
			continue;
		if (time_monotonic() >= deadline)
			return true;
		roll_preview(&sessions->roll, view->ui->catalog, sessions_at(view, row));
		view_touch(view);
	}
	return false;
}

static int work(struct view *view)
{
	struct sessions *sessions = sessions_of(view);
	struct roll *roll = &sessions->roll;
	size_t before = roll->entries.len;
	struct err err;

	if (view->following && !roll_is_busy(roll) &&
	    ui_log_generation(view->ui) != roll->generation)
		roll_refresh(roll, view->ui->catalog);
	if (roll_is_busy(roll)) {
		if (!roll_work(roll, view->ui->catalog, &view->filter,
			       time_monotonic() + WORK_SLICE, &err))
			ui_complain(view->ui, &err);
		view->unseen += sessions->listed ? roll->entries.len - before : 0;
		sessions->listed |= !roll->before;
		arrange(sessions);
	}
	if (preview(sessions, time_monotonic() + WORK_SLICE) || roll_is_busy(roll))
		return WAIT_NONE;
	return view->following ? WAIT_FOLLOW : WAIT_IDLE;
}

static void filter_changed(struct view *view)
{
	roll_rejudge(&sessions_of(view)->roll);
}

static void open_selected(struct view *view, bool replay)
{
	struct reference at = {sessions_at(view, view->cursor)->row.id, 0};
	struct err err;

	view->moved = true;
	if ((replay ? replay_open(view->ui, at) : timeline_open(view->ui, at)) &&
	    filter_needs_steps(&view->filter) &&
	    !view_set_filter(ui_top(view->ui), buf_slice(&view->filter_text), &err))
		ui_complain(view->ui, &err);
}

static bool act(struct view *view, enum action action)
{
	struct sessions *sessions = sessions_of(view);

	view->unseen = 0;
	if (action == ACTION_SORT) {
		sessions->order = (sessions->order + 1) % ORDERS;
		view->moved = false;
		arrange(sessions);
	} else if ((action == ACTION_OPEN || action == ACTION_REPLAY) && view->rows) {
		open_selected(view, action == ACTION_REPLAY);
	} else {
		return false;
	}
	return true;
}

static void draw_status(struct view *view, struct pen *pen)
{
	static const char *const orders[ORDERS] = {"riskiest", "newest", "largest", "A to Z"};
	struct sessions *sessions = sessions_of(view);

	draw_place(view, pen, "session");
	if (view->rows)
		pen_printf(pen, STYLE_QUIET, "  %s%s  ", orders[sessions->order],
			   sessions->order == ORDER_NAME ? "" : " first");
	if (roll_is_busy(&sessions->roll))
		pen_printf(pen, STYLE_WARNING, "reading%s", text_ellipsis());
}

static const char *empty(struct view *view)
{
	if (roll_is_busy(&sessions_of(view)->roll))
		return NULL;
	return view->filtered_out ? "No session passes the filter. Press \\ to change it."
				  : "No session is recorded yet. Run `tracewax import FILE` or "
				    "`tracewax serve`; F shows sessions as they come.";
}

static bool matches(struct view *view, size_t row, struct slice needle)
{
	struct roll_entry *entry = sessions_at(view, row);

	if (!entry->previewed)
		roll_preview(&sessions_of(view)->roll, view->ui->catalog, entry);
	const struct slice texts[] = {session_name(&entry->row), entry->row.sandbox, entry->prompt,
				      entry->answer};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (needle_find(texts[i], needle) != SLICE_NOT_FOUND)
			return true;
	return false;
}

static bool marked(struct view *view, size_t row, enum mark mark)
{
	const struct roll_entry *entry = sessions_at(view, row);
	const struct tally *tally = &entry->row.tally;

	return mark == MARK_ERROR &&
	       (entry->failed || tally->errors || tally->denials || tally->unparsed);
}

static int64_t time_of(struct view *view, size_t row)
{
	return session_start(&sessions_at(view, row)->row);
}

static const struct view_ops ops = {
	.scope = IN_SESSIONS,
	.title = title,
	.close = close_sessions,
	.head_lines = sessions_head_lines,
	.draw_head = sessions_draw_head,
	.draw_labels = sessions_draw_labels,
	.draw_row = sessions_draw_row,
	.empty = empty,
	.detail = sessions_detail,
	.draw_status = draw_status,
	.list_percent = 62,
	.act = act,
	.work = work,
	.filter_changed = filter_changed,
	.item_matches = matches,
	.item_marked = marked,
	.item_time = time_of,
};

void sessions_open(struct ui *ui)
{
	struct sessions *sessions = view_new(ui, &ops, sizeof(*sessions));

	roll_refresh(&sessions->roll, ui->catalog);
	ui_push(ui, &sessions->view);
}
