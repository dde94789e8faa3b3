/* What the views of one session's steps share: which steps are rows, and how they are drawn. */
#pragma once

#include "replay/session/links.h"
#include "tui/screen/views.h"

struct step_state {
	size_t inside; /* how many of the steps that follow are nested in it */
	bool folded;
	bool wanted; /* the user jumped here, so it is a row whatever would hide it */
};

/* The first member of each such view's struct. Its items are all steps, from 0. */
struct steps {
	struct view view;
	struct log *log;
	struct timeline timeline;
	struct session_notes notes;
	struct session_links links;
	bool scanned;	       /* its findings are known */
	size_t findings_shown; /* how many it had when the detail was made */
	uint64_t generation;   /* of the log when it was loaded */

	int64_t next_reload;
	struct step_state *states;
	LIST(size_t) rows;
	bool bookkeeping;
	size_t routine_hidden, folded_hidden;
};

/* NULL if the view is of another kind. */
struct steps *steps_of(struct view *view);
/* Make a view of `size` bytes and push it. NULL, after saying why, if that cannot be done. */
struct steps *steps_open(struct ui *ui, const struct view_ops *ops, size_t size, struct place at);
/* Read the session again, keeping the folds and the selection. */
MUST_USE bool steps_reload(struct steps *steps, struct place at);
const struct step *steps_at(const struct steps *steps, size_t row);
/* NULL while there is no row. */
const struct step *steps_selected(const struct steps *steps);
/* The first of the step's worst findings, or NULL. */
const struct finding *steps_finding(const struct steps *steps, const struct step *step);
/* The result that shares a row with this call, or NULL. */
const struct step *steps_merged(const struct steps *steps, const struct step *step);
bool step_is_error(const struct step *step);
/* It looks behind the masks: a part of a secret is a common clue. */
bool step_holds(const struct step *step, struct slice needle);

/* Members of view_ops. */
void steps_close(struct view *view);
void steps_arrange(struct view *view);
bool steps_act(struct view *view, enum action action);
struct place steps_place(struct view *view);
struct shown_record steps_record(struct view *view);
size_t steps_items(struct view *view);
size_t steps_selected_item(struct view *view);
void steps_select_item(struct view *view, size_t item);
bool steps_matches(struct view *view, size_t item, struct slice needle);
bool steps_marked(struct view *view, size_t item, enum mark mark);
int64_t steps_time(struct view *view, size_t item);

/* step_work.c */

/* Keeps up with the scan, and while following with the log. */
int steps_work(struct view *view);
/* Wait a moment for the findings. False, after saying so, if they take longer. */
bool steps_await_findings(struct steps *steps);

/* step_rows.c */

/* Append the session's name, unless the view below has it. */
void steps_title(struct view *view, const char *word, struct buf *out);
size_t steps_head_lines(struct view *view, size_t height);
void steps_draw_head(struct view *view, size_t line, struct pen *pen);
/* The sign for a finding or an error, in two cells. */
void steps_draw_signs(const struct steps *steps, const struct step *step, struct pen *pen);
void steps_draw_fold(const struct steps *steps, const struct step *step, struct pen *pen);
void steps_draw_summary(struct steps *steps, const struct step *step, bool below_call,
			struct pen *pen);
/* What investigators and rules say of the step. */
void steps_add_remarks(const struct steps *steps, const struct step *step, struct page *page);
void steps_add_facts(const struct steps *steps, const struct step *step, struct page *page);
void steps_draw_row(struct view *view, size_t row, struct pen *pen);
void steps_draw_status(struct view *view, struct pen *pen);
void steps_detail(struct view *view, struct page *page);
const char *steps_empty(struct view *view);

#define STEPS_OPS \
	.empty = steps_empty, .draw_status = steps_draw_status, .filter_changed = steps_arrange, \
	.place = steps_place, .record = steps_record, .items = steps_items, \
	.selected_item = steps_selected_item, .select_item = steps_select_item, \
	.item_matches = steps_matches, .item_marked = steps_marked, .item_time = steps_time
