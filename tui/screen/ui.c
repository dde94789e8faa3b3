/* The main loop: a slice of work, a drawing, a key. */
#include "tui/screen/ui.h"

#include <stdlib.h>

#include "tui/screen/browse.h"
#include "tui/screen/views.h"

struct view *ui_top(const struct ui *ui)
{
	return ui->stack.items[ui->stack.len - 1];
}

void ui_push(struct ui *ui, struct view *view)
{
	*LIST_PUSH(&ui->stack) = view;
	finder_forget(&ui->finder);
	view->seek_hit = true;
}

void ui_pop(struct ui *ui)
{
	view_free(ui->stack.items[--ui->stack.len]);
	finder_forget(&ui->finder);
}

bool ui_return_to(struct ui *ui, enum scope scope)
{
	size_t keep = ui->stack.len;

	while (keep && ui->stack.items[keep - 1]->ops->scope != scope)
		keep--;
	while (keep && ui->stack.len > keep)
		ui_pop(ui);
	return keep > 0;
}

void ui_say(struct ui *ui, const char *format, ...)
{
	va_list args;

	ui->message.len = 0;
	ui->message_style = STYLE_WARNING;
	va_start(args, format);
	buf_vprintf(&ui->message, format, args);
	va_end(args);
}

void ui_complain(struct ui *ui, const struct err *err)
{
	ui_say(ui, "%s", err->text);
	ui->message_style = STYLE_FAILURE;
}

uint64_t ui_log_generation(struct ui *ui)
{
	struct err err;

	if (catalog_begin(ui->catalog, &err))
		catalog_end(ui->catalog);
	else
		ui_complain(ui, &err);
	return ui->catalog->generation;
}

static int work(struct ui *ui)
{
	struct view *view = ui_top(ui);

	if (job_collect(&ui->checker.job) && checker_failed(&ui->checker)) {
		ui_say(ui, "Verification FAILED: this log was changed. Press c to see where.");
		ui->message_style = STYLE_FAILURE;
	}
	int for_view = view->ops->work ? view->ops->work(view) : WAIT_IDLE;
	int for_finder = finder_work(&ui->finder, view);

	return MIN(MIN(for_view, for_finder), ui->checker.job.running ? WAIT_SOON : WAIT_IDLE);
}

static void press(struct ui *ui, int key)
{
	if (key == PRESS_NONE || key == PRESS_RESIZE)
		return;
	ui->message.len = 0;
	if (ui->prompt.label)
		prompt_press(ui, key);
	else
		ui_act(ui, keys_action(key, ui_top(ui)->ops->scope));
}

static void run(struct ui *ui)
{
	while (ui->stack.len) {
		int wait = work(ui);

		ui_draw(ui);
		int key = terminal_read(wait);

		if (key == PRESS_CLOSED)
			return;
		press(ui, key);
	}
}

static bool open_first_views(struct ui *ui, const struct browse *browse, struct err *err)
{
	if (!browse->replay) {
		sessions_open(ui);
		if (!view_set_filter(ui_top(ui), browse->filter, err))
			return false;
	}
	if (!browse->at.session)
		return true;
	if (browse->replay ? replay_open(ui, browse->at) : timeline_open(ui, browse->at))
		return !browse->filter.len || view_set_filter(ui_top(ui), browse->filter, err);
	return err_set(err, ERR_INPUT, "%s", buf_str(&ui->message));
}

bool browse_log(const struct browse *browse, bool *ret_failed, struct err *err)
{
	struct ui ui = {.log = browse->log, .catalog = browse->catalog};

	checker_start(&ui.checker, ui.log, ui.catalog);
	bool ok = open_first_views(&ui, browse, err) && terminal_open(err);

	if (ok) {
		run(&ui);
		terminal_close();
	}
	*ret_failed = ui.saw_failure || checker_failed(&ui.checker);
	while (ui.stack.len)
		ui_pop(&ui);
	checker_free(&ui.checker);
	finder_free(&ui.finder);
	buf_free(&ui.prompt.text);
	buf_free(&ui.message);
	free(ui.stack.items);
	return ok;
}
