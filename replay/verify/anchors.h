/* What is known of a log from outside it. Gather it before opening the log. */
#pragma once

#include "logd/store/pin.h"
#include "logd/store/store.h"

struct anchor {
	struct buf bytes;
	struct checkpoint checkpoint;
	char *from; /* "the pin", "the checkpoint in FILE" */
};

struct claim {
	struct trust trust;
	char *from;
};

/* Start one as {0}. */
struct anchors {
	LIST(struct claim) identities;
	LIST(struct anchor) checkpoints;
	bool pinned;
	bool limit_unanchored;
	uint64_t max_unanchored;
};

MUST_USE bool anchors_add_pin(struct anchors *anchors, const char *dir, struct err *err);
MUST_USE bool anchors_add_trust_file(struct anchors *anchors, const char *path, struct err *err);
MUST_USE bool anchors_add_checkpoint_file(struct anchors *anchors, const char *path,
					  struct err *err);
MUST_USE bool anchors_add_checkpoint(struct anchors *anchors, struct slice bytes, const char *from,
				     struct err *err);
void anchors_free(struct anchors *anchors);

/* A file that people pass around, without a byte order mark or carriage returns. */
MUST_USE bool anchors_read_text(const char *path, struct buf *out, struct err *err);

/*
 * What a reader can tell without reading every block: that the head is signed by the expected key,
 * and extends each checkpoint. `*ret_anchored` gets the largest of those. ERR_DAMAGED says why not.
 */
MUST_USE bool anchors_glance(const struct anchors *anchors, struct store *store,
			     uint64_t *ret_anchored, struct err *err);
