/* What the store's own files share. */
#pragma once

#include "logd/store/store.h"

/* Like store_open, but the database stays as db_open_reading leaves it. */
MUST_USE bool store_open_file(const char *dir, struct store **ret, struct err *err);
/* Read and decode the sealed block that holds `seq`. */
MUST_USE bool stored_block_read(struct store *store, uint64_t seq, struct stored_block *out,
				struct err *err);
/* A block's compressed body. `frame` lies in a query's row; finish that whatever the result. */
struct packed_body {
	struct slice frame;
	uint64_t size, count;
};

MUST_USE bool stored_block_select(struct store *store, uint64_t seq, struct query *row,
				  struct stored_block *out, struct packed_body *ret,
				  struct err *err);
/* Decompress and decode a block. It needs no store, so any thread may. */
MUST_USE bool stored_block_unpack(struct stored_block *stored, const struct packed_body *packed,
				  struct err *err);

void stored_block_hash(struct stored_block *stored);
void stored_block_free(struct stored_block *stored);
/* The tail or the cached block that holds `seq`, or NULL. */
struct stored_block *store_cached(struct store *store, uint64_t seq);
/* The place in the cache that was used longest ago. */
struct stored_block *store_make_room(struct store *store);
/* Hash a block, and fill in its `proof`. */
void store_prove(struct store *store, struct stored_block *stored);
/* Extend `span` with the stored nodes, and say whether that gives the head's root. */
bool store_span_fits_head(struct store *store, struct span *span);
