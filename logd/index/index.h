/*
 * Builds the tables of schema/index.sql from sealed blocks. The writer keeps them in the log.
 * Readers that cannot use those, and verification, build temporary ones of the same names, which
 * hide the log's own from every statement that does not say "main.".
 */
#pragma once

#include "logd/index/digest.h"

/* Whether the log's own tables were made by the rules of this release. */
bool index_is_current(struct db *db);
/* Empty tables, in the log or temporary. */
MUST_USE bool index_create(struct db *db, bool temporary, struct err *err);
/* Blocks come in order. `*ret_gap`, unless NULL, gets a session whose records skip a place. */
MUST_USE bool index_add_block(struct db *db, const struct block *block, const struct digest *digest,
			      uint64_t *ret_gap, struct err *err);
/* Fill empty tables from every sealed block, passing over those that are damaged. */
MUST_USE bool index_fill(struct store *store, struct err *err);

/* Read the session's records to fill in `alias` and `tally`. */
MUST_USE bool index_count_session(struct store *store, struct session_row *row, unsigned walk,
				  struct arena *arena, struct err *err);
/* The same for a stored row and its sealed records. */
MUST_USE bool index_recount(struct store *store, uint64_t session, struct err *err);

/* The newest sealed record of that kind before `before`, or 0. */
MUST_USE bool index_last_mark(struct db *db, uint8_t kind, uint64_t before, uint64_t *ret,
			      struct err *err);
