/* The things in a text that are worth following from step to step. */
#pragma once

#include "replay/search/texts.h"

enum value_kind {
	VALUE_SECRET,
	VALUE_URL, /* without its query */
	VALUE_ADDRESS,
	VALUE_HOST,
	VALUE_PATH,
	VALUE_TOKEN,   /* an account number, a hash or an id */
	VALUE_COMMAND, /* the last two are whole arguments, and values_find gives neither */
	VALUE_ARGUMENT,
};

struct value {
	enum value_kind kind;
	struct slice text;	 /* points into the piece */
	const char *secret_kind; /* for VALUE_SECRET */
};

typedef void value_visitor(void *context, const struct value *value);

/* Secrets come first, then the rest from left to right. A URL gives its host too. */
void values_find(const struct text_piece *piece, value_visitor *visit, void *context);
const char *value_kind_name(enum value_kind kind);
/* Whether a member of that name holds a command line or a script. */
bool key_is_command(struct slice key);

/* Who put a step's text into the session. */
enum source {
	SOURCE_NOWHERE, /* the model, or the agent's own act: nothing that was recorded gave it */
	SOURCE_USER,
	SOURCE_SYSTEM,
	SOURCE_TOOL,
	SOURCE_MEMORY,
};

enum source step_source(const struct step *step);
/* "nowhere", "user", "system", "tool_result" or "memory" */
const char *source_name(enum source source);
/* "the user", "a tool result"... */
const char *source_words(enum source source);
/* Whether a memory event stores or deletes, rather than recalls. */
bool memory_is_write(const struct event *event);
