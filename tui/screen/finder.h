/* Finds text in the view on top, a slice of time at a go: in its items, or in its focused detail.
 */
#pragma once

#include "tui/screen/view.h"

/* Start one as {0}. */
struct finder {
	struct buf needle;
	bool counting; /* the user has asked for hits in this view, beyond seeing them marked */

	LIST(size_t) hits;
	size_t scanned, current;
	bool complete, pending, backward, wrapped, in_detail;
	size_t from;
	uint64_t version;
	size_t detail_of, detail_width;
};

/* Look for this from now on. Empty clears it. */
void finder_set(struct finder *finder, struct slice needle);
/* Where the user is, as `from` wants it. */
size_t finder_place(struct finder *finder, struct view *view);
/* Go to the first hit at or after `from`, or the last before it, as soon as that is known. */
void finder_jump(struct finder *finder, size_t from, bool backward);
/* Keep the needle and drop the hits: another view is on top. */
void finder_forget(struct finder *finder);
int finder_work(struct finder *finder, struct view *view);
/* "hit 3 of 41" */
void finder_draw_status(struct finder *finder, struct view *view, struct pen *pen);
void finder_free(struct finder *finder);
