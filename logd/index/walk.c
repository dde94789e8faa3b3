#include "logd/index/walk.h"

static bool holds_session(const struct block *block, uint64_t session)
{
	for (size_t i = 0; i < block->records.len; i++)
		if (block->records.items[i].session == session)
			return true;
	return false;
}

static bool walk_block(struct store *store, uint64_t seq, uint64_t session, unsigned flags,
		       const struct walker *walker, struct err *err)
{
	const struct stored_block *stored = NULL;
	struct err fault;
	uint64_t end = 0;

	if (flags & WALK_CHECKED ? store_block(store, seq, &stored, &fault)
				 : store_block_unchecked(store, seq, &stored, &fault)) {
		const struct block *block = &stored->block;

		for (size_t i = seq - block->first; i < block->records.len; i++)
			if (block->records.items[i].session == session)
				walker->record(walker->context, &block->records.items[i],
					       stored->proof);
		return true;
	}
	if (fault.kind != ERR_DAMAGED) {
		*err = fault;
		return false;
	}
	if (!store_next_block(store, seq, &end, err))
		return false;
	if (walker->damage)
		walker->damage(walker->context, seq, end, fault.text);
	return true;
}

bool walk_session(struct store *store, uint64_t session, unsigned flags,
		  const struct walker *walker, struct err *err)
{
	bool ok =
		session >= store->sealed || walk_block(store, session, session, flags, walker, err);
	struct query query =
		db_query(&store->db, "SELECT block FROM session_blocks "
				     "WHERE session = ?1 AND block > ?1 AND block < ?2 "
				     "ORDER BY block");

	query_int(&query, session);
	query_int(&query, store->sealed);
	while (ok && query_row(&query))
		ok = walk_block(store, column_int(&query, 0), session, flags, walker, err);
	ok = query_finish(&query, err) && ok;
	if (ok && (flags & WALK_TAIL) && holds_session(&store->tail.block, session))
		ok = walk_block(store, store->sealed, session, flags, walker, err);
	return ok;
}

uint64_t walk_length(struct store *store, uint64_t session)
{
	struct query query =
		db_query(&store->db, "SELECT count(*) FROM session_blocks WHERE session = ?");
	struct err ignored;

	query_int(&query, session);
	uint64_t more = query_row(&query) ? column_int(&query, 0) : 0;

	return query_finish(&query, &ignored) ? more + 1 : 1;
}
