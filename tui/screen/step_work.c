/* What a view of steps does between keys: it keeps up with the scan and with a growing log. */
#include <poll.h>

#include "tui/screen/steps.h"

/* Following spends at most one part in this many on reading the session again. */
#define RELOAD_SHARE 5
#define PATIENCE (500 * TIME_MS)

static bool has_changed(struct steps *steps)
{
	const struct session_row *known = &steps->timeline.row;
	struct arena arena = {0};
	struct session_row row;
	struct err err;

	if (ui_log_generation(steps->view.ui, steps->log) == steps->generation)
		return false;
	steps->generation = steps->log->catalog->generation;
	bool ok = catalog_next_uncounted(steps->log->catalog, known->id - 1, false, &arena, &row,
					 &err);
	bool erased = ok && session_was_erased(known, &row);

	if (erased)
		survey_doubt(&steps->log->survey, known->id);
	arena_free(&arena);
	return !ok || erased || row.records != known->records;
}

static void follow(struct steps *steps)
{
	struct view *view = &steps->view;
	bool at_end = view->cursor + 1 >= view->rows;
	int64_t start = time_monotonic();
	size_t before = view->rows;

	if (start >= steps->next_reload && has_changed(steps) &&
	    steps_reload(steps, (struct place){steps->log, steps->timeline.row.id, 0})) {
		view->unseen += view->rows - MIN(view->rows, before);
		steps->next_reload = start + RELOAD_SHARE * (time_monotonic() - start);
	}
	if (at_end) {
		view_select(view, SIZE_MAX);
		view->unseen = 0;
	}
}

int steps_work(struct view *view)
{
	struct steps *steps = steps_of(view);

	if (view->following)
		follow(steps);
	steps->scanned = survey_ask(&steps->log->survey, &steps->timeline.row);
	const struct surveyed *surveyed = survey_of(&steps->log->survey, steps->timeline.row.id);

	if (surveyed && surveyed->findings.list.len != steps->findings_shown) {
		steps->findings_shown = surveyed->findings.list.len;
		view_touch(view);
	}
	if (!steps->scanned)
		return WAIT_SOON;
	return view->following ? WAIT_FOLLOW : WAIT_IDLE;
}

bool steps_await_findings(struct steps *steps)
{
	struct survey *survey = &steps->log->survey;
	int64_t deadline = time_monotonic() + PATIENCE;

	while (!survey_ask(survey, &steps->timeline.row)) {
		if (time_monotonic() >= deadline) {
			ui_say(steps->view.ui, "This session is still being scanned.");
			return false;
		}
		survey_work(survey, steps->log->catalog->generation);
		poll(NULL, 0, 2);
	}
	if (survey->fault.kind)
		ui_complain(steps->view.ui, &survey->fault);
	return !survey->fault.kind;
}
