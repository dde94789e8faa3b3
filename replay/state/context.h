/* What the model had before it at one step. */
#pragma once

#include "replay/state/basis.h"

struct context_item {
	const struct step *step; /* where the context is derived */
	struct json key, value;	 /* where it is recorded: a message, and the member that held it */
	bool fresh;		 /* the model's previous call did not have it */
};

/* Start one as {0}. It points into the timeline. */
struct context {
	enum basis basis;
	struct slice why; /* our own words on how it is known, and on what it may lack */
	LIST(struct context_item) items;
	size_t fresh;
	size_t unshown; /* the caller may set it: pages leave out this many of the first items */
	struct buf request; /* the exact bytes, where they are recorded */

	enum basis tools_basis; /* unknown: `tools` has only those called so far */
	LIST(struct slice) tools;
	struct arena arena;
};

/*
 * At something that the model said, what it had when it said it. At a prompt or result, what it
 * was about to get. Replaces what `context` held.
 */
void context_at(struct context *context, const struct timeline *timeline, size_t number);
void context_free(struct context *context);
