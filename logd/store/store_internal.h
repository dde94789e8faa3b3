/* What the store's own files share. */
#pragma once

#include "logd/store/store.h"

/* Read and decode the sealed block that holds `seq`. */
MUST_USE bool stored_block_read(struct store *store, uint64_t seq, struct stored_block *out,
				struct err *err);
void stored_block_hash(struct stored_block *stored);
void stored_block_free(struct stored_block *stored);
/* The tail or the cached block that holds `seq`, or NULL. */
struct stored_block *store_at_hand(struct store *store, uint64_t seq);
enum block_proof store_prove(struct store *store, const struct stored_block *stored);
