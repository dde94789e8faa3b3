/* The sessions of a log, read a slice of time at a go, so that the first screen needs few of them.
 */
#pragma once

#include "replay/session/filter.h"

struct roll_entry {
	struct session_row row;
	bool judged, allowed; /* by the filter */
	bool previewed, failed;
	struct slice prompt,
		answer; /* the start of the first user message, and of the last reply */
};

/* Start one as {0}, then call roll_refresh. */
struct roll {
	LIST(struct roll_entry) entries;
	uint64_t generation; /* of the log when the last pass began */

	uint64_t before; /* the pass goes on below this id; 0 once it is through */
	size_t judged;	 /* entries before this place are counted and judged */
	struct map places;
	struct arena arena;
};

/* Begin a pass, which adds new sessions and renews those that grew. */
void roll_refresh(struct roll *roll, const struct catalog *catalog);
/* The filter is now another. */
void roll_rejudge(struct roll *roll);
bool roll_is_busy(const struct roll *roll);
/* Work until about `deadline` on the monotonic clock. After a failure the pass is over. */
MUST_USE bool roll_work(struct roll *roll, struct catalog *catalog, const struct filter *filter,
			int64_t deadline, struct err *err);
/* Read the session for its prompt and answer, unless it is too large to be worth a wait. */
void roll_preview(struct roll *roll, struct catalog *catalog, struct roll_entry *entry);
void roll_free(struct roll *roll);
