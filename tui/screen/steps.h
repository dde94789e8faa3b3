/* What the views of one session's steps share: which steps are rows, and how they are drawn. */
#pragma once

#include "replay/session/reference.h"
#include "tui/screen/ui.h"

struct step_state {
	size_t inside; /* how many of the steps that follow are nested in it */
	bool folded;
	bool wanted; /* the user jumped here, so it is a row whatever would hide it */
};

/* The first member of each such view's struct. Its items are all steps, from 0. */
struct steps {
	struct view view;
	struct timeline timeline;
	uint64_t generation; /* of the log when it was loaded */
	struct step_state *states;
	LIST(size_t) rows;
	bool bookkeeping;
	size_t routine_hidden, folded_hidden;
};

/* NULL if the view is of another kind. */
struct steps *steps_of(struct view *view);
/* Make a view of `size` bytes and push it. NULL, after saying why, if the session cannot be read.
 */
struct steps *steps_open(struct ui *ui, const struct view_ops *ops, size_t size,
			 struct reference at);
/* Read the session again, keeping the folds and the selection. */
MUST_USE bool steps_reload(struct steps *steps, uint64_t session, struct err *err);
const struct step *steps_at(const struct steps *steps, size_t row);
/* NULL while there is no row. */
const struct step *steps_selected(const struct steps *steps);
struct reference steps_reference(const struct steps *steps);
bool step_is_error(const struct step *step);

/* Members of view_ops. */
void steps_close(struct view *view);
void steps_arrange(struct view *view);
bool steps_act(struct view *view, enum action action);
struct shown_record steps_record(struct view *view);
size_t steps_items(struct view *view);
size_t steps_selected_item(struct view *view);
void steps_select_item(struct view *view, size_t item);
bool steps_matches(struct view *view, size_t item, struct slice needle);
bool steps_marked(struct view *view, size_t item, enum mark mark);
int64_t steps_time(struct view *view, size_t item);

/* step_rows.c */
void steps_draw_row(struct view *view, size_t row, struct pen *pen);
void steps_draw_status(struct view *view, struct pen *pen);
void steps_detail(struct view *view, struct page *page);
const char *steps_empty(struct view *view);

#define STEPS_OPS \
	.empty = steps_empty, .draw_status = steps_draw_status, .filter_changed = steps_arrange, \
	.record = steps_record, .items = steps_items, .selected_item = steps_selected_item, \
	.select_item = steps_select_item, .item_matches = steps_matches, \
	.item_marked = steps_marked, .item_time = steps_time
