/* What one block adds to each session. Touches no database, so any thread can make one. */
#pragma once

#include "logd/index/sessions.h"
#include "schema/base/map.h"

struct digest_part {
	struct session_row row;
	uint64_t first_index;
	bool in_order; /* its records' indexes rise one by one */
};

struct digest_thread {
	uint64_t key, session;
};

/* Start one as {0}. */
struct digest {
	LIST(struct digest_thread) threads;
	LIST(struct digest_part) parts;
	struct map places;
	struct arena names;
};

/* Replaces what the digest held. */
void digest_block(struct digest *digest, const struct block *block);
/* NULL if the block has no record of that session. */
const struct digest_part *digest_find(const struct digest *digest, uint64_t session);
void digest_free(struct digest *digest);
