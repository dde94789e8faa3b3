/* The authority's standing orders: legal holds, and how long records are kept. */
#pragma once

#include "schema/base/arena.h"
#include "schema/proof/ranges.h"
#include "schema/proof/record.h"

#define KEEP_FOREVER INT64_MAX

struct hold {
	uint64_t seq;
	int64_t time;
	struct slice reason, by;
	uint64_t released; /* the record that released it, or 0 */
	bool everything;
	struct ranges sessions;
	struct slice fields; /* all of the order, for its scope */
};

struct keep_rule {
	struct slice env; /* "*" for every other */
	int64_t age;
};

struct retention {
	uint64_t seq;
	int64_t time;
	struct slice reason, by;
	int64_t floor;
	LIST(struct keep_rule) rules;
};

/* An order to erase, or the log's own notice that it applied the retention policy. */
struct removal {
	uint64_t seq;
	int64_t time;
	struct slice reason, by; /* for an expiry, the policy's */
	uint64_t done;		 /* the record that says it is complete, or 0 */
	bool by_policy;
	struct ranges records;
};

/* Records for which one removal answers. */
struct removed_range {
	uint64_t first, end;
	size_t removal; /* its place in `removals` */
};

/* In order, and no two overlap. */
struct removal_index {
	struct removed_range *items;
	size_t len, cap;
};

/* Start one as {0}. */
struct terms {
	LIST(struct hold) holds;
	LIST(struct retention) policies;
	LIST(struct removal) removals;
	struct removal_index
		index; /* of the first `indexed` removals; made when they are asked for */
	size_t indexed;
	struct arena arena;
};

/*
 * Give records in order, once their signatures are checked; those of other kinds are passed over.
 * False if the record is malformed.
 */
bool terms_read(struct terms *terms, const struct record *record);
void terms_free(struct terms *terms);

/* The policy in force just before record `at`, or NULL. */
const struct retention *terms_policy(const struct terms *terms, uint64_t at);
/* A hold in force just before `at` that covers the session. Any hold covers session 0. */
const struct hold *terms_hold_on(const struct terms *terms, uint64_t session, uint64_t at);
/* The first order that names the record, or else the first expiry, or NULL. */
const struct removal *terms_removal_of(struct terms *terms, uint64_t seq);
/*
 * Whether the terms just before `at` let the record expire by the time `now`. `env` is its
 * sender's, with a NULL pointer for no sender or an erased one.
 */
bool terms_let_expire(struct terms *terms, uint64_t at, const struct record *record,
		      struct slice env, int64_t now);
/* Whether the record is old enough to expire by `now`, whatever holds there are. */
bool terms_past_keeping(struct terms *terms, uint64_t at, const struct record *record,
			struct slice env, int64_t now);

/* Whether a hold that was released before `at` had covered the session. */
bool terms_was_held(const struct terms *terms, uint64_t session, uint64_t at);
/*
 * Whether a policy before `at`, under which the record has lain, sets a period that has not run out
 * by `now`. Earlier policies count, or shortening the policy would hide an early erasure.
 */
bool terms_within_period(const struct terms *terms, uint64_t at, const struct record *record,
			 struct slice env, int64_t now);

void retention_format(const struct retention *retention, struct buf *out);
