/* A C2SP tlog-policy: which logs to trust, which witnesses, and how many of them must cosign. */
#pragma once

#include "schema/base/arena.h"
#include "schema/proof/note.h"

/* Witnesses and groups together. A set of them is a uint64_t, with a bit for each place. */
#define POLICY_NAMES_MAX 64

struct policy_name {
	const char *name;
	bool is_witness;
	struct vkey key;  /* a witness's */
	const char *url;  /* a witness's, without a last slash; may be NULL */
	uint64_t members; /* a group's */
	uint64_t needed;
};

/* Start one as {0}. */
struct tlog_policy {
	LIST(struct vkey) logs;
	LIST(struct policy_name) names;
	uint64_t quorum; /* the set of its one name; 0 for "none" */
	struct arena arena;
};

static inline uint64_t policy_bit(size_t place)
{
	return UINT64_C(1) << place;
}

MUST_USE bool tlog_policy_parse(struct slice text, struct tlog_policy *ret, struct err *err);
MUST_USE bool tlog_policy_load(const char *path, struct tlog_policy *ret, struct err *err);
/* Whether those witnesses make the quorum. Where none is asked for, any one will do. */
bool tlog_policy_met(const struct tlog_policy *policy, uint64_t witnesses);
/* The listed log key that signed it, or NULL. */
const struct vkey *tlog_policy_log_of(const struct tlog_policy *policy,
				      const struct checkpoint *checkpoint);
void tlog_policy_free(struct tlog_policy *policy);

/* At `time` that witness cosigned a tree of `size` records. */
struct cosigning {
	size_t witness;
	uint64_t size;
	int64_t time;
};

struct cosignings {
	struct cosigning *items;
	size_t len, cap;
};

/* The first `records` existed, as they are, by `time`. {0} where nothing shows that. */
struct dated_prefix {
	uint64_t records;
	int64_t time;
};

/* Add each good cosignature by the policy's witnesses. Gives the set of those with a bad one. */
uint64_t tlog_policy_read_cosignatures(const struct tlog_policy *policy,
				       const struct checkpoint *checkpoint,
				       struct cosignings *cosignings);
/* The most records that a quorum saw, and the earliest time. All must be cosignings of one history.
 */
struct dated_prefix tlog_policy_witnessed(const struct tlog_policy *policy,
					  const struct cosignings *cosignings);

/* The first line that holds a good signature by `key`; empty if there is none. */
struct slice signature_line_of(const struct note *note, const struct vkey *key);
