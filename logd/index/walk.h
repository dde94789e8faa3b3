/* Visits one session's records in order, loading only the blocks that hold them. */
#pragma once

#include "logd/store/store.h"

enum walk_flag {
	WALK_TAIL = 1 << 0,    /* the tail too */
	WALK_CHECKED = 1 << 1, /* hash each block and prove it */
};

/* Neither function may call the store. The record lasts for the call. */
struct walker {
	void (*record)(void *context, const struct record *record, enum block_proof proof);
	/* Optional: records `first` up to `end` could not be read. */
	void (*damage)(void *context, uint64_t first, uint64_t end, const char *cause);
	void *context;
};

/* Goes on past damage. */
MUST_USE bool walk_session(struct store *store, uint64_t session, unsigned flags,
			   const struct walker *walker, struct err *err);
/* About how many blocks that would read, which is what its time depends on. */
uint64_t walk_length(struct store *store, uint64_t session);
