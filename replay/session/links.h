/* The other sessions that a session names: the one that started it, and those that it started. */
#pragma once

#include "replay/session/timeline.h"

struct session_link {
	size_t step;
	bool to_parent;
	struct slice name; /* the sender's word, in the session's own sandbox */
};

/* Start one as {0}. */
struct session_links {
	LIST(struct session_link) list; /* by step */
	size_t parents;
	struct arena arena;
};

/* Replaces what `links` held. Names point into the timeline. */
void links_gather(struct session_links *links, const struct timeline *timeline);
void links_free(struct session_links *links);
/* The session that a link names. ERR_MISSING if it is not in the log. */
MUST_USE bool link_resolve(struct catalog *catalog, const struct timeline *timeline,
			   const struct session_link *link, uint64_t *ret, struct err *err);
