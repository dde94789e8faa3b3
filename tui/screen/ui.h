/* What all views share: the log, the stack of views, the prompt and the message. */
#pragma once

#include "tui/screen/checker.h"
#include "tui/screen/finder.h"

struct ui;

typedef void answer_fn(struct ui *ui, struct slice text);

struct prompt {
	const char *label; /* NULL while nothing is being asked */
	const char *example;
	struct buf text;
	answer_fn *typed; /* optional: after each change, and with nothing when cancelled */
	answer_fn *entered;
};

struct ui {
	const char *log;
	struct catalog *catalog;
	LIST(struct view *) stack;
	struct checker checker;
	struct finder finder;
	size_t find_origin;
	struct prompt prompt;
	struct buf message; /* stands in for the hints until the next key */
	enum style message_style;
	bool saw_failure;
};

struct view *ui_top(const struct ui *ui);
void ui_push(struct ui *ui, struct view *view);
void ui_pop(struct ui *ui);
/* Go back to the nearest view of that kind. False if there is none. */
bool ui_return_to(struct ui *ui, enum scope scope);
PRINTF_LIKE(2, 3) void ui_say(struct ui *ui, const char *format, ...);
void ui_complain(struct ui *ui, const struct err *err);
/* Take in what others have written. Gives a number that rises when the log changes. */
uint64_t ui_log_generation(struct ui *ui);

/* prompt.c */
void prompt_open(struct ui *ui, struct prompt prompt, struct slice text);
void prompt_press(struct ui *ui, int key);
/* Gives the column of the cursor. */
size_t prompt_draw(const struct prompt *prompt, struct pen *pen);

/* actions.c */
void ui_act(struct ui *ui, enum action action);

/* go.c: what `:` takes. */
void ui_go(struct ui *ui, struct slice text);
/* Open the step that a record makes, or the record in its block if it makes none. */
void ui_go_to_record(struct ui *ui, uint64_t seq);

/* frame.c */
void ui_draw(struct ui *ui);
