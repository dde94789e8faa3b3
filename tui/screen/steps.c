#include "tui/screen/steps.h"

#include <stdlib.h>

#include "replay/render/step.h"

struct steps *steps_of(struct view *view)
{
	return view->ops->items == steps_items ? (struct steps *)view : NULL;
}

const struct step *steps_at(const struct steps *steps, size_t row)
{
	return &steps->timeline.steps.items[steps->rows.items[row]];
}

const struct step *steps_selected(const struct steps *steps)
{
	return steps->view.rows ? steps_at(steps, steps->view.cursor) : NULL;
}

struct place steps_place(struct view *view)
{
	const struct steps *steps = steps_of(view);
	const struct step *step = steps_selected(steps);

	return (struct place){steps->log, steps->timeline.row.id, step ? step->number : 0};
}

const struct finding *steps_finding(const struct steps *steps, const struct step *step)
{
	const struct finding *first = NULL;

	return step && survey_findings(&steps->log->survey, steps->timeline.row.id, step, &first)
		       ? first
		       : NULL;
}

const struct step *steps_merged(const struct steps *steps, const struct step *step)
{
	return steps->view.ops->scope == IN_PATH && step->event.kind == EVENT_TOOL_CALL
		       ? step->partner
		       : NULL;
}

/* The item whose row stands for this one. */
static size_t host_of(const struct steps *steps, size_t item)
{
	const struct step *call = steps->timeline.steps.items[item].partner;

	return call && steps_merged(steps, call) ? call->number - 1 : item;
}

bool step_is_error(const struct step *step)
{
	return step_tone(step) == TONE_FAILURE || step->event.kind == EVENT_UNPARSED;
}

static bool passes(const struct steps *steps, size_t item)
{
	return !steps->view.filter_text.len ||
	       filter_allows_step(&steps->view.filters[steps->log->number],
				  &steps->timeline.steps.items[item]);
}

static bool is_hidden_routine(const struct steps *steps, size_t item)
{
	const struct step *step = &steps->timeline.steps.items[item];

	const struct session_note *note = NULL;

	return !steps->bookkeeping && (step->event.flags & EVENT_ROUTINE) && !step_is_error(step) &&
	       !notes_at(&steps->notes, step->number, &note);
}

/* Choose the rows, and select the last one that is not past `item`. */
static void arrange_around(struct steps *steps, size_t item)
{
	struct view *view = &steps->view;
	size_t folded_until = 0;

	steps->rows.len = steps->routine_hidden = steps->folded_hidden = 0;
	view->filtered_out = view->cursor = 0;
	for (size_t i = 0; i < steps->timeline.steps.len; i++) {
		const struct step_state *state = &steps->states[i];

		if (host_of(steps, i) != i)
			continue;
		if (!state->wanted && !passes(steps, i)) {
			view->filtered_out++;
		} else if (!state->wanted && is_hidden_routine(steps, i)) {
			steps->routine_hidden++;
		} else if (i < folded_until) {
			steps->folded_hidden++;
		} else {
			view->cursor = i <= item ? steps->rows.len : view->cursor;
			folded_until = state->folded ? i + 1 + state->inside : 0;
			*LIST_PUSH(&steps->rows) = i;
		}
	}
	view->rows = steps->rows.len;
	view_touch(view);
}

void steps_arrange(struct view *view)
{
	struct steps *steps = steps_of(view);

	for (size_t i = 0; i < steps->timeline.steps.len; i++)
		steps->states[i].wanted = false;
	view->version++;
	arrange_around(steps, view_selected_item(view));
}

static void measure_nesting(const struct timeline *timeline, struct step_state *states)
{
	const struct step *all = timeline->steps.items;

	for (size_t i = timeline->steps.len; i-- > 0;) {
		size_t next = i + 1;

		while (next < timeline->steps.len && all[next].depth > all[i].depth)
			next += states[next].inside + 1;
		states[i].inside = next - i - 1;
	}
}

/* Late steps can shift the numbers, so a step is known again by its record. */
static size_t carry_over(const struct steps *steps, const struct timeline *fresh,
			 struct step_state *states)
{
	const struct step *selected = steps_selected(steps);
	struct map firsts = {0};
	uint64_t previous = 0;
	size_t item = 0;

	if (!steps->timeline.steps.items || !steps->states)
		return 0;
	for (size_t i = fresh->steps.len; i-- > 0;)
		*map_put(&firsts, map_key(&fresh->steps.items[i].event.record)) = i;
	for (size_t i = 0, nth = 0; fresh->steps.len && i < steps->timeline.steps.len; i++) {
		const struct step *step = &steps->timeline.steps.items[i];
		const uint64_t *first = map_find(&firsts, map_key(&step->event.record));

		nth = i && previous == step->event.record ? nth + 1 : 0;
		previous = step->event.record;
		size_t now = MIN(first ? *first + nth : i, fresh->steps.len - 1);

		states[now].folded = steps->states[i].folded;
		states[now].wanted = steps->states[i].wanted;
		item = step == selected ? now : item;
	}
	map_free(&firsts);
	return item;
}

bool steps_reload(struct steps *steps, struct place at)
{
	struct timeline fresh = {0};

	if (!ui_load(steps->view.ui, at, &fresh))
		return false;
	struct step_state *states = mem_zeroed(fresh.steps.len + 1, sizeof(*states));
	size_t item = carry_over(steps, &fresh, states);

	measure_nesting(&fresh, states);
	timeline_free(&steps->timeline);
	free(steps->states);
	steps->timeline = fresh;
	steps->states = states;
	notes_load(&steps->notes, &steps->timeline);
	links_gather(&steps->links, &steps->timeline);
	view_learn_secrets(&steps->view, &steps->timeline);
	steps->log = at.log;
	steps->generation = at.log->catalog->generation;
	steps->view.version++;
	arrange_around(steps, item);
	return true;
}

struct steps *steps_open(struct ui *ui, const struct view_ops *ops, size_t size, struct place at)
{
	struct steps *steps = view_new(ui, ops, size);

	if (!steps_reload(steps, at)) {
		view_free(&steps->view);
		return NULL;
	}
	if (at.step)
		steps_select_item(&steps->view, at.step - 1);
	ui_push(ui, &steps->view);
	return steps;
}

void steps_close(struct view *view)
{
	struct steps *steps = steps_of(view);

	timeline_free(&steps->timeline);
	notes_free(&steps->notes);
	links_free(&steps->links);
	free(steps->states);
	free(steps->rows.items);
}

struct shown_record steps_record(struct view *view)
{
	const struct step *step = steps_selected(steps_of(view));

	return step ? (struct shown_record){steps_of(view)->log, step->record, step->proof}
		    : (struct shown_record){0};
}

size_t steps_items(struct view *view)
{
	return ((struct steps *)view)->timeline.steps.len;
}

size_t steps_selected_item(struct view *view)
{
	return steps_of(view)->rows.items[view->cursor];
}

void steps_select_item(struct view *view, size_t item)
{
	struct steps *steps = steps_of(view);

	/* An erasure can take steps away while the user is typing. */
	if (item >= steps->timeline.steps.len)
		return;
	item = host_of(steps, item);
	for (size_t i = 0; i < item; i++)
		if (i + steps->states[i].inside >= item)
			steps->states[i].folded = false;
	steps->states[item].wanted = true;
	view->moved = true;
	view->pane.top = view->pane.left = 0;
	arrange_around(steps, item);
}

static bool lacks(void *needle, const struct text_piece *piece)
{
	return needle_find(piece->text, *(struct slice *)needle) == SLICE_NOT_FOUND;
}

bool step_holds(const struct step *step, struct slice needle)
{
	struct buf row = {0};

	buf_printf(&row, "%s ", step_label(step));
	step_summary(step, &row);
	bool found = needle_find(buf_slice(&row), needle) != SLICE_NOT_FOUND ||
		     !texts_of_step(step, lacks, &needle);

	buf_free(&row);
	return found;
}

static bool holds(const struct steps *steps, const struct step *step, struct slice needle)
{
	const struct session_note *note = NULL;

	for (size_t left = notes_at(&steps->notes, step->number, &note); left; left--, note++)
		if (needle_find(note->text, needle) != SLICE_NOT_FOUND)
			return true;
	return step_holds(step, needle);
}

bool steps_matches(struct view *view, size_t item, struct slice needle)
{
	const struct steps *steps = steps_of(view);
	const struct step *step = &steps->timeline.steps.items[item];
	const struct step *result = steps_merged(steps, step);

	return host_of(steps, item) == item && passes(steps, item) &&
	       (holds(steps, step, needle) || (result && holds(steps, result, needle)));
}

bool steps_marked(struct view *view, size_t item, enum mark mark)
{
	const struct steps *steps = steps_of(view);
	const struct step *step = &steps->timeline.steps.items[item];
	const struct step *result = steps_merged(steps, step);
	bool marked = mark == MARK_ERROR
			      ? step_is_error(step) || (result && step_is_error(result))
			      : steps_finding(steps, step) || steps_finding(steps, result);

	return marked && host_of(steps, item) == item && passes(steps, item);
}

int64_t steps_time(struct view *view, size_t item)
{
	struct steps *steps = steps_of(view);
	bool shown = steps->states[item].wanted ||
		     (passes(steps, item) && !is_hidden_routine(steps, item));

	return shown ? steps->timeline.steps.items[item].when : TIME_NONE;
}

/* Folds the selected step, or else the one that it is in. */
static void toggle_fold(struct steps *steps)
{
	size_t selected = steps_selected_item(&steps->view);

	for (size_t item = selected + 1; item-- > 0;) {
		struct step_state *state = &steps->states[item];

		if (state->inside && item + state->inside >= selected) {
			state->folded = !state->folded;
			state->wanted = true;
			arrange_around(steps, item);
			return;
		}
	}
	ui_say(steps->view.ui, "Nothing is nested here.");
}

static void toggle_all_folds(struct steps *steps)
{
	for (size_t i = 0; i < steps->timeline.steps.len; i++)
		steps->states[i].folded = !steps->folded_hidden && steps->states[i].inside;
	arrange_around(steps, steps_selected_item(&steps->view));
}

bool steps_act(struct view *view, enum action action)
{
	struct steps *steps = steps_of(view);
	const struct step *step = steps_selected(steps);

	if (action == ACTION_BOOKKEEPING) {
		steps->bookkeeping = !steps->bookkeeping;
		steps_arrange(view);
		return true;
	}
	if (action == ACTION_FOLLOW && !view->following)
		view_select(view, SIZE_MAX);
	if (action == ACTION_NEXT_FINDING || action == ACTION_PREVIOUS_FINDING)
		return !steps_await_findings(steps);
	if (!step)
		return action == ACTION_OPEN;
	if (action == ACTION_OPEN)
		view->in_detail = view->zoomed = true;
	else if (action == ACTION_FOLD)
		toggle_fold(steps);
	else if (action == ACTION_FOLD_ALL)
		toggle_all_folds(steps);
	else if (action == ACTION_PARTNER && step->partner)
		steps_select_item(view, step->partner->number - 1);
	else if (action == ACTION_PARTNER)
		ui_say(view->ui, "This step is not one of a call and its result.");
	else
		return false;
	return true;
}
