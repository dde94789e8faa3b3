/* The list of sessions: sessions.c keeps its order, and session_rows.c draws it. */
#pragma once

#include "tui/screen/roll.h"
#include "tui/screen/views.h"

enum session_order {
	ORDER_RISK,
	ORDER_TIME,
	ORDER_SIZE,
	ORDER_NAME,
	ORDERS,
};

struct sessions {
	struct view view;
	struct roll roll;
	LIST(size_t) rows; /* places in the roll */
	enum session_order order;
	size_t name_cells;
	bool sandboxes; /* some name needs its sandbox */
	bool listed;	/* the first pass is through */
};

static inline struct roll_entry *sessions_at(struct view *view, size_t row)
{
	struct sessions *sessions = (struct sessions *)view;

	return &sessions->roll.entries.items[sessions->rows.items[row]];
}

static inline int64_t session_start(const struct session_row *row)
{
	return row->tally.start != TIME_NONE ? row->tally.start : row->opened;
}

void sessions_add_name(const struct sessions *sessions, const struct session_row *row,
		       struct buf *out);
size_t sessions_head_lines(struct view *view, size_t height);
void sessions_draw_head(struct view *view, size_t line, struct pen *pen);
void sessions_draw_labels(struct view *view, struct pen *pen);
void sessions_draw_row(struct view *view, size_t row, struct pen *pen);
void sessions_detail(struct view *view, struct page *page);
