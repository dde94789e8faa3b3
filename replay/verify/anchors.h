/* What is known of a log from outside it. Gather it before opening the log. */
#pragma once

#include "logd/store/pin.h"
#include "logd/store/store.h"
#include "schema/proof/stamp.h"
#include "schema/proof/tlog_policy.h"

struct anchor {
	struct slice bytes;
	struct checkpoint checkpoint;
	const char *from; /* "the pin", "the checkpoint in FILE" */
	bool doubtful; /* the log must match it, but the log's own files chose where it came from */
};

struct expected_identity {
	struct trust trust;
	const char *from;
	struct revocations revocations;
};

/* Start one as {0}. */
struct anchors {
	LIST(struct expected_identity) identities;
	LIST(struct anchor) checkpoints;
	bool pinned;
	bool limit_unanchored, limit_revocations;
	uint64_t max_unanchored, max_revocations;
	uint64_t
		acknowledged; /* the user has looked into the doubts that this many records raise */

	struct tlog_policy policy;
	char *policy_path;  /* NULL without a policy */
	bool policy_is_own; /* it lay beside the log, so it vouches for nothing */
	bool asked;
	uint64_t answered;		   /* the set of witnesses that gave a checkpoint */
	struct buf unanswered;		   /* a line of the report on each that did not */
	struct x509_store_st *stamp_roots; /* may be NULL */
	struct arena arena;
};

/* If this fails, the anchors are good only for freeing. */
MUST_USE bool anchors_add_trust_file(struct anchors *anchors, const char *path, struct err *err);

MUST_USE bool anchors_add_pin(struct anchors *anchors, const char *dir, struct err *err);
MUST_USE bool anchors_add_checkpoint_file(struct anchors *anchors, const char *path,
					  struct err *err);
MUST_USE bool anchors_add_checkpoint(struct anchors *anchors, struct slice bytes, const char *from,
				     struct err *err);
/* With a NULL `path`, the policy of the log in `dir`, if it has one. */
MUST_USE bool anchors_set_policy(struct anchors *anchors, const char *path, const char *dir,
				 struct err *err);
void anchors_free(struct anchors *anchors);

/* Whether the user's policy demands cosignatures. */
static inline bool anchors_need_quorum(const struct anchors *anchors)
{
	return anchors->policy.quorum && !anchors->policy_is_own;
}

/* Read a checkpoint file. A proof, such as a receipt, stands for the checkpoint that it ends in. */
MUST_USE bool anchors_read_checkpoint(const char *path, struct buf *out, struct err *err);
/* Fill an empty `out` from a checkpoint file, which must be of the log's own history. Needs a
 * snapshot. */
MUST_USE bool anchors_read_checkpoint_of(struct store *store, const char *path, struct buf *out,
					 struct err *err);

/*
 * What a reader can tell without reading every block: that the head is signed by the expected key,
 * and extends each checkpoint. `*ret_anchored` gets the largest of those. ERR_DAMAGED says why not.
 */
MUST_USE bool anchors_check_head(const struct anchors *anchors, struct store *store,
				 uint64_t *ret_anchored, struct err *err);
