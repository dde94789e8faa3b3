/* What record 0 says of the log that this one was salvaged from. It is the new signer's word. */
#pragma once

#include "schema/base/arena.h"
#include "schema/proof/ranges.h"
#include "schema/proof/record.h"

/* All zero for a log that was not salvaged. */
struct salvaged {
	struct slice identity; /* the old log's verifier key; NULL unless there was a salvage */
	int64_t time;
	uint64_t records; /* those below this came from the old log, and were signed again */
	struct ranges lost;
	struct ranges early;	   /* the sessions that had an early erasure there */
	LIST(struct slice) faults; /* the kinds of problem that were found, each once */
};

/* Both results start as {0}. Texts go in `arena`; `ret_revoked` gets what a thief may have written.
 */
void salvaged_read(const struct record *genesis, struct arena *arena, struct salvaged *ret,
		   struct ranges *ret_revoked);
void salvaged_free(struct salvaged *salvaged);
