/*
 * Keeps a log's witnesses up to date from a thread of its own, which has its own reader and writer.
 * Nothing here but start and stop waits for a witness or the disk. All but start take NULL.
 */
#pragma once

#include "schema/base/err.h"

struct witnessing;

struct witnessing_plan {
	const char *dir;    /* the log */
	const char *policy; /* a tlog-policy file; NULL for the log's own, if it has one */
	int64_t interval;   /* the least time between rounds, in nanoseconds; 0 for 2 seconds */
	/* Told, from any thread, when a witness starts failing or works again. May be NULL. */
	void (*tell)(void *context, const char *message);
	void *context;
};

/*
 * Call it outside a transaction, and before appending anything. It submits once, waiting seconds at
 * most: ERR_DAMAGED if a witness is ahead of the log, while one that is down is no failure.
 * `*ret` is NULL if the log has no witnesses.
 */
MUST_USE bool witnessing_start(const struct witnessing_plan *plan, struct witnessing **ret,
			       struct err *err);
/* Call it after each commit. It is cheap. */
void witnessing_notify(struct witnessing *witnessing);
/*
 * True, for good, once a witness has shown a checkpoint that this log's key signed and that the log
 * does not continue. Refuse to append then; `why` explains. It is cheap.
 */
bool witnessing_ahead(struct witnessing *witnessing, struct err *why);

struct witnessing_figures {
	size_t witnesses, failing;
	uint64_t witnessed; /* records that the policy's quorum has cosigned since the start */
};

struct witnessing_figures witnessing_figures(struct witnessing *witnessing);
/* Call it outside a transaction, after the last commit: it submits once more. */
void witnessing_stop(struct witnessing *witnessing);
