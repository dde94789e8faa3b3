/*
 * A bundle as a store. The records that it proves go into a private, temporary database with the
 * proof's hashes, so that every reader works on it as on a log whose other records are missing.
 */
#pragma once

#include "logd/store/store.h"
#include "schema/base/map.h"
#include "schema/proof/ranges.h"

/* The records that look erased in that store, and were only left out. Start one as {0}. */
struct withheld {
	struct ranges records;
	struct map events; /* how many, by session */
};

/* ERR_DAMAGED, with the cause, unless the whole bundle is sound. Adds to `withheld`. */
MUST_USE bool unbundle(const char *path, struct store **ret, struct withheld *withheld,
		       struct err *err);
