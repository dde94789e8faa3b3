/* One session, a step a row. */
#include "schema/adapters/adapter.h"
#include "tui/screen/steps.h"
#include "tui/screen/views.h"

/* Following spends at most one part in this many on reading the session again. */
#define RELOAD_SHARE 5

struct timeline_view {
	struct steps steps;
	int64_t next_reload;
};

static void title(struct view *view, struct buf *out)
{
	buf_add(out, short_name(session_name(&steps_of(view)->timeline.row)));
}

static size_t head_lines(struct view *view, size_t height)
{
	(void)view;
	return height > 10;
}

static void draw_head(struct view *view, size_t line, struct pen *pen)
{
	const struct session_row *row = &steps_of(view)->timeline.row;
	const struct tally *tally = &row->tally;
	bool timed = tally->start != TIME_NONE;

	(void)line;
	pen_printf(pen, STYLE_QUIET, "%s%s", timed ? "" : "received ",
		   time_local(timed ? tally->start : row->opened, "%Y-%m-%d %H:%M %Z").text);
	if (timed)
		pen_printf(pen, STYLE_QUIET, ", %s", time_duration(tally->end - tally->start).text);
	pen_printf(pen, STYLE_QUIET, ", %s call%s", text_count(tally->tool_calls).text,
		   plural(tally->tool_calls));
	if (tally->errors)
		pen_printf(pen, STYLE_REMOVED, ", %s error%s", text_count(tally->errors).text,
			   plural(tally->errors));
	if (tally->denials)
		pen_printf(pen, STYLE_REMOVED, ", %s denied", text_count(tally->denials).text);
	if (tally->tokens_in || tally->tokens_out)
		pen_printf(pen, STYLE_QUIET, ", %s tokens",
			   text_rounded(add_capped(tally->tokens_in, tally->tokens_out)).text);
	pen_printf(pen, STYLE_QUIET, ", %s", adapter_name(row->format));
}

static bool has_grown(struct steps *steps)
{
	struct ui *ui = steps->view.ui;
	struct arena arena = {0};
	struct session_row row;
	struct err err;

	if (ui_log_generation(ui) == steps->generation)
		return false;
	steps->generation = ui->catalog->generation;
	bool grown = !catalog_next_uncounted(ui->catalog, steps->timeline.row.id - 1, false, &arena,
					     &row, &err) ||
		     row.records != steps->timeline.row.records;

	arena_free(&arena);
	return grown;
}

static int follow(struct view *view)
{
	struct timeline_view *self = (struct timeline_view *)view;
	bool at_end = view->cursor + 1 >= view->rows;
	int64_t start = time_monotonic();
	size_t before = view->rows;
	struct err err;

	if (!view->following)
		return WAIT_IDLE;
	if (start >= self->next_reload && has_grown(&self->steps)) {
		if (!steps_reload(&self->steps, self->steps.timeline.row.id, &err))
			ui_complain(view->ui, &err);
		view->unseen += view->rows - MIN(view->rows, before);
		self->next_reload = start + RELOAD_SHARE * (time_monotonic() - start);
	}
	if (at_end) {
		view_select(view, SIZE_MAX);
		view->unseen = 0;
	}
	return WAIT_FOLLOW;
}

static bool act(struct view *view, enum action action)
{
	if (action == ACTION_FOLLOW && !view->following)
		view_select(view, SIZE_MAX);
	if (action != ACTION_REPLAY)
		return steps_act(view, action);
	replay_open(view->ui, steps_reference(steps_of(view)));
	return true;
}

static const struct view_ops ops = {
	.scope = IN_TIMELINE,
	.title = title,
	.close = steps_close,
	.head_lines = head_lines,
	.draw_head = draw_head,
	.draw_row = steps_draw_row,
	.detail = steps_detail,
	.list_percent = 55,
	.act = act,
	.work = follow,
	STEPS_OPS,
};

bool timeline_open(struct ui *ui, struct reference at)
{
	return steps_open(ui, &ops, sizeof(struct timeline_view), at) != NULL;
}

bool timeline_open_record(struct ui *ui, uint64_t session, uint64_t seq)
{
	struct steps *steps =
		steps_open(ui, &ops, sizeof(struct timeline_view), (struct reference){session, 0});

	for (size_t i = 0; steps && i < steps->timeline.steps.len; i++) {
		if (steps->timeline.steps.items[i].event.record == seq) {
			steps_select_item(&steps->view, i);
			return true;
		}
	}
	if (steps)
		ui_say(ui, "Record %" PRIu64 " belongs to this session, and is no step of its own.",
		       seq);
	return steps != NULL;
}
