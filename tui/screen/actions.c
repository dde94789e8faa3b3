/* What the keys do that mean the same in every view. */
#include "tui/screen/views.h"

static void find_typed(struct ui *ui, struct slice text)
{
	struct view *view = ui_top(ui);

	finder_set(&ui->finder, text);
	finder_jump(&ui->finder, ui->find_origin, false);
	if (view_reads_detail(view))
		pane_scroll_to(&view->pane, ui->find_origin);
	else if (view->rows)
		view_select_item(view, ui->find_origin);
}

static void find_again(struct ui *ui, bool backward)
{
	if (ui->finder.needle.len)
		finder_jump(&ui->finder, finder_place(&ui->finder, ui_top(ui)) + !backward,
			    backward);
	else
		ui_say(ui, "Nothing is being looked for; press / first.");
}

static void find_entered(struct ui *ui, struct slice text)
{
	if (!text.len)
		find_again(ui, false);
}

static void filter_entered(struct ui *ui, struct slice text)
{
	struct err err;

	if (!view_set_filter(ui_top(ui), text, &err))
		ui_complain(ui, &err);
}

static void go_to_mark(struct ui *ui, enum mark mark, bool backward)
{
	static const char *const names[] = {[MARK_ERROR] = "error"};
	struct view *view = ui_top(ui);
	size_t count = view_items(view);
	size_t from = view_selected_item(view);

	for (size_t i = 1; i <= count; i++) {
		size_t item = (backward ? from + count - i : from + i) % count;

		if (!view->ops->item_marked(view, item, mark))
			continue;
		view_select_item(view, item);
		if (item == from)
			ui_say(ui, "This is the only %s.", names[mark]);
		else if ((item < from) != backward)
			ui_say(ui, "Wrapped to the %s %s.", backward ? "last" : "first",
			       names[mark]);
		return;
	}
	ui_say(ui, "There is no %s here.", names[mark]);
}

static void go_back(struct ui *ui, bool may_quit)
{
	struct view *view = ui_top(ui);

	if (view->in_detail && view->ops->draw_row)
		view->in_detail = view->zoomed = false;
	else if (ui->stack.len > 1 || may_quit)
		ui_pop(ui);
}

static void show_bytes(struct ui *ui, bool hex)
{
	struct view *view = ui_top(ui);
	struct shown_record shown = view->ops->record(view);

	if (shown.record)
		bytes_open(ui, shown, hex);
	else
		ui_say(ui, "No stored record stands behind this row.");
}

static bool ask(struct ui *ui, enum action action)
{
	struct view *view = ui_top(ui);
	struct slice nothing = {0};

	if (action == ACTION_FIND) {
		ui->find_origin = finder_place(&ui->finder, view);
		prompt_open(
			ui,
			(struct prompt){.label = "/", .typed = find_typed, .entered = find_entered},
			nothing);
	} else if (action == ACTION_FILTER) {
		prompt_open(
			ui,
			(struct prompt){
				.label = "filter: ",
				.example = "--tool Bash --kind tool_call --from 2h --sender NAME",
				.entered = filter_entered},
			buf_slice(&view->filter_text));
	} else if (action == ACTION_GO) {
		prompt_open(
			ui,
			(struct prompt){
				.label = ":",
				.example =
					"STEP, record N, 09:30, a date, SESSION[:STEP] or a view's name",
				.entered = ui_go},
			nothing);
	}
	return ui->prompt.label != NULL;
}

static void act_everywhere(struct ui *ui, enum action action)
{
	struct view *view = ui_top(ui);

	switch (action) {
	case ACTION_CANCEL:
		if (ui->finder.needle.len)
			finder_set(&ui->finder, (struct slice){0});
		else
			go_back(ui, false);
		break;
	case ACTION_BACK:
		go_back(ui, true);
		break;
	case ACTION_QUIT:
		while (ui->stack.len)
			ui_pop(ui);
		break;
	case ACTION_SUSPEND:
		terminal_suspend();
		break;
	case ACTION_REDRAW:
		terminal_forget();
		break;
	case ACTION_HELP:
		help_open(ui);
		break;
	case ACTION_CHAIN:
		chain_open(ui);
		break;
	case ACTION_NEXT_HIT:
	case ACTION_PREVIOUS_HIT:
		find_again(ui, action == ACTION_PREVIOUS_HIT);
		break;
	case ACTION_NEXT_ERROR:
	case ACTION_PREVIOUS_ERROR:
		go_to_mark(ui, MARK_ERROR, action == ACTION_PREVIOUS_ERROR);
		break;
	case ACTION_RAW:
	case ACTION_HEX:
		show_bytes(ui, action == ACTION_HEX);
		break;
	case ACTION_FOLLOW:
		view->following = !view->following;
		view->unseen = 0;
		break;
	default:
		ui_say(ui, "That key does nothing here; ? lists those that do.");
	}
}

void ui_act(struct ui *ui, enum action action)
{
	struct view *view = ui_top(ui);

	if (!(view->ops->act && view->ops->act(view, action)) && !view_navigate(view, action) &&
	    !ask(ui, action))
		act_everywhere(ui, action);
}
