/* A run as it stood at one step, for a session of any format. Nothing is executed. */
#pragma once

#include "replay/render/page.h"
#include "replay/state/context.h"
#include "replay/state/files.h"

/* Start one as {0}. It points into the timeline, and pages made from it point into it. */
struct state {
	const struct timeline *timeline;
	const struct step *step;
	uint64_t tokens_in, tokens_out; /* up to and including the step */
	LIST(const struct step *) open_calls;
	struct context context;
	struct files files;
};

/* `number` must be a step. Replaces what `state` held; takes time in proportion to `number`. */
void state_at(struct state *state, const struct timeline *timeline, size_t number);
void state_free(struct state *state);

/* A few lines: tokens, open calls, the context's size, the tools, and each file's name. */
void state_page_summary(const struct state *state, struct page *page);
/* The context message by message: all of it, or with `only_fresh` what is new. */
void state_page_context(const struct state *state, bool only_fresh, struct page *page);
/* Diffs: of every file since it was first seen, or with `only_step` what this step changed. */
void state_page_files(const struct state *state, bool only_step, struct page *page);

/*
 * Add "total_tokens_in", "total_tokens_out", "open_calls", "tools", "files" and "context" to the
 * object that `out` ends in. With `whole`, the context has its "messages" too.
 */
void state_put_members(struct buf *out, const struct state *state, bool whole);
