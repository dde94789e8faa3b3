/* A session played back: it shows nothing that had not happened yet, and executes nothing. */
#include "tui/screen/steps.h"
#include "tui/screen/views.h"

/* At normal speed a step stays at least long enough to be seen, and long waits are cut. */
#define PAUSE_MIN (400 * TIME_MS)
#define PAUSE_MAX (2 * TIME_SECOND)
#define SPEED_NORMAL 8
#define SPEED_MAX (64 * SPEED_NORMAL)

struct player {
	struct steps steps;
	bool playing;
	int64_t speed;	  /* in eighths */
	int64_t shown_at; /* when playing came to this step */
};

static struct player *player_of(struct view *view)
{
	return (struct player *)view;
}

static void title(struct view *view, struct buf *out)
{
	bool alone = view->ui->stack.items[0] == view;

	buf_add_str(out, alone ? "replay " : "replay");
	if (alone)
		buf_add(out, short_name(session_name(&steps_of(view)->timeline.row)));
}

static size_t head_lines(struct view *view, size_t height)
{
	(void)height;
	return view->rows > 0;
}

static void draw_transport(struct view *view, size_t line, struct pen *pen)
{
	const struct player *player = player_of(view);
	const struct tally *tally = &player->steps.timeline.row.tally;
	const struct step *step = steps_selected(&player->steps);
	bool at_end = view->cursor + 1 == view->rows;

	(void)line;
	if (player->playing)
		pen_printf(pen, STYLE_GOOD, "%s playing", sign("▶", ">"));
	else
		pen_printf(pen, STYLE_WARNING, "%s %-7s", sign("■", "#"),
			   at_end ? "ended" : "paused");
	pen_printf(pen, STYLE_PLAIN, " %gx ", (double)player->speed / SPEED_NORMAL);
	if (tally->start != TIME_NONE)
		pen_right(pen, STYLE_PLAIN, " %s of %s",
			  time_duration(step->when - tally->start).text,
			  time_duration(tally->end - tally->start).text);
	pen_right(pen, STYLE_PLAIN, " ");
	pen_progress(pen, STYLE_KEY, view->cursor + 1, view->rows, pen_room(pen));
}

static int64_t pause_after(const struct player *player, size_t row)
{
	int64_t gap = steps_at(&player->steps, row + 1)->when - steps_at(&player->steps, row)->when;

	return MIN(MAX(gap, PAUSE_MIN), PAUSE_MAX) * SPEED_NORMAL / player->speed;
}

static int play(struct view *view)
{
	struct player *player = player_of(view);
	int64_t now = time_monotonic();

	if (player->playing && view->cursor + 1 < view->rows &&
	    now >= player->shown_at + pause_after(player, view->cursor)) {
		view_select(view, view->cursor + 1);
		player->shown_at = now;
	}
	player->playing &= view->cursor + 1 < view->rows;
	if (!player->playing)
		return WAIT_IDLE;
	return (int)((player->shown_at + pause_after(player, view->cursor) - now) / TIME_MS) + 1;
}

static bool act(struct view *view, enum action action)
{
	struct player *player = player_of(view);
	bool was_playing = player->playing;

	if (action == ACTION_FASTER || action == ACTION_SLOWER) {
		player->speed = action == ACTION_FASTER ? MIN(player->speed * 2, SPEED_MAX)
							: MAX(player->speed / 2, 1);
		return true;
	}
	player->playing = action == ACTION_PLAY && !was_playing;
	player->shown_at = time_monotonic();
	if (player->playing && view->cursor + 1 == view->rows)
		view_select(view, 0);
	if (action == ACTION_PLAY || (action == ACTION_CANCEL && was_playing))
		return true;
	if ((action == ACTION_LEFT || action == ACTION_RIGHT) && !view->pane.unwrapped)
		return view_navigate(view,
				     action == ACTION_LEFT ? ACTION_LIST_UP : ACTION_LIST_DOWN);
	return steps_act(view, action);
}

static const struct view_ops ops = {
	.scope = IN_REPLAY,
	.title = title,
	.close = steps_close,
	.head_lines = head_lines,
	.draw_head = draw_transport,
	.draw_row = steps_draw_row,
	.detail = steps_detail,
	.list_percent = 35,
	.ends_at_cursor = true,
	.act = act,
	.work = play,
	STEPS_OPS,
};

bool replay_open(struct ui *ui, struct reference at)
{
	struct steps *steps = steps_open(ui, &ops, sizeof(struct player), at);

	if (steps)
		player_of(&steps->view)->speed = SPEED_NORMAL;
	return steps != NULL;
}
