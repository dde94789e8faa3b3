/* Loading blocks, and caching the last few. */
#include <assert.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "logd/store/store_internal.h"

#define MISSING "the records are missing from the log"
#define CACHE_BYTES (24 * MIB)
/* The most that zstd's streaming decoders accept unless they are told otherwise. */
#define WINDOW_MAX (128 * MIB)
#define WINDOW_MAX_CODE (17 << 3)
#define SINGLE_SEGMENT 0x20

void stored_block_free(struct stored_block *stored)
{
	if (stored->result)
		stored->analysis->free(stored->result);
	block_free(&stored->block);
	buf_free(&stored->frontier);
	buf_free(&stored->checkpoint);
	*stored = (struct stored_block){0};
}

void stored_block_hash(struct stored_block *stored)
{
	if (stored->hashed)
		return;
	span_start(&stored->span, stored->block.first);
	block_hash(&stored->block, &stored->span);
	stored->hashed = true;
}

static bool decompress(struct slice frame, uint64_t size, struct buf *out, struct err *err)
{
	if (size > BLOCK_BODY_MAX)
		return err_set(err, ERR_DAMAGED, "it claims to be larger than any block");
	/* Some builds of the library also read the formats from before RFC 8878. */
	if (!slice_starts(frame, SLICE("\x28\xb5\x2f\xfd")) ||
	    ZSTD_findFrameCompressedSize(frame.ptr, frame.len) != frame.len)
		return err_set(err, ERR_DAMAGED, "its body is not exactly one zstd frame");
	/* The library holds a frame that it decodes at once to no window (RFC 8878, 3.1.1.1). */
	if (frame.ptr[4] & SINGLE_SEGMENT ? size > WINDOW_MAX : frame.ptr[5] > WINDOW_MAX_CODE)
		return err_set(err, ERR_DAMAGED, "its zstd frame asks for too large a window");
	size_t got = ZSTD_decompress(buf_reserve(out, size), size, frame.ptr, frame.len);

	if (ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation)
		return err_set(err, ERR_SYSTEM, "out of memory");
	out->len = got == size ? size : 0;
	return got == size || err_set(err, ERR_DAMAGED, "it does not decompress (%s)",
				      ZSTD_isError(got) ? ZSTD_getErrorName(got) : "wrong size");
}

bool stored_block_unpack(struct stored_block *stored, const struct packed_body *packed,
			 struct err *err)
{
	struct block *block = &stored->block;

	stored->frame = hash_of(packed->frame);
	return (decompress(packed->frame, packed->size, &block->body, err) &&
		block_decode(block, buf_slice(&block->body), packed->count, err)) ||
	       err_wrap(err, "the block is unreadable");
}

bool stored_block_select(struct store *store, uint64_t seq, struct query *row,
			 struct stored_block *out, struct packed_body *ret, struct err *err)
{
	*row = db_query(&store->db,
			"SELECT first, count, prev, seed, frontier, checkpoint, size, body "
			"FROM blocks WHERE first BETWEEN 0 AND ? ORDER BY first DESC LIMIT 1");
	store->blocks_read++;
	if (out->result)
		out->analysis->free(out->result);
	*out = (struct stored_block){
		.block = out->block, .frontier = out->frontier, .checkpoint = out->checkpoint};
	query_int(row, seq);
	if (!query_row(row) || column_int(row, 0) > seq ||
	    seq - column_int(row, 0) >= column_int(row, 1))
		return err_set(err, ERR_DAMAGED, MISSING);
	block_reset(&out->block, column_int(row, 0));
	buf_set(&out->frontier, slice_head(column_blob(row, 4), TREE_LEVELS * HASH_SIZE));
	buf_set(&out->checkpoint, slice_head(column_blob(row, 5), NOTE_SIZE_MAX + 1));
	*ret = (struct packed_body){column_blob(row, 7), column_int(row, 6), column_int(row, 1)};
	out->stored_size = ret->frame.len;
	out->block.seeded = column_blob(row, 3).ptr != NULL;
	return (slice_copy(column_blob(row, 2), &out->block.prev, HASH_SIZE) &&
		(!out->block.seeded ||
		 slice_copy(column_blob(row, 3), out->block.seed, SEED_SIZE))) ||
	       err_set(err, ERR_DAMAGED,
		       "the block is unreadable: its chain hash or seed has the wrong size");
}

bool stored_block_read(struct store *store, uint64_t seq, struct stored_block *out, struct err *err)
{
	struct packed_body packed;
	struct query query;
	bool ok = stored_block_select(store, seq, &query, out, &packed, err) &&
		  stored_block_unpack(out, &packed, err);

	return query_finish(&query, err) && ok;
}

struct stored_block *store_cached(struct store *store, uint64_t seq)
{
	if (block_find(&store->tail.block, seq))
		return &store->tail;
	for (size_t i = 0; i < STORE_CACHED_BLOCKS; i++)
		if (store->cache[i].last_used && block_find(&store->cache[i].block, seq))
			return &store->cache[i];
	return NULL;
}

void store_forget_blocks(struct store *store)
{
	store->spare.last_used = 0;
	for (size_t i = 0; i < STORE_CACHED_BLOCKS; i++)
		store->cache[i].last_used = 0;
}

struct stored_block *store_make_room(struct store *store)
{
	struct stored_block *oldest = &store->cache[0];
	size_t bytes = 0;

	for (size_t i = 0; i < STORE_CACHED_BLOCKS; i++) {
		struct stored_block *stored = &store->cache[i];
		size_t size =
			stored->block.body.cap + stored->block.records.cap * sizeof(struct record);

		if (bytes + size > CACHE_BYTES)
			stored_block_free(stored);
		else
			bytes += size;
		if (stored->last_used < oldest->last_used)
			oldest = stored;
	}
	return oldest;
}

bool store_block_unchecked(struct store *store, uint64_t seq, const struct stored_block **ret,
			   struct err *err)
{
	const bool in_tail = seq >= store->sealed;
	const char *why = store->tail_fault.kind ? store->tail_fault.text : MISSING;
	struct stored_block *stored = store_cached(store, seq);

	if (!stored && in_tail)
		return err_set(err, ERR_DAMAGED, "%s", why);
	if (!stored) {
		stored = store_make_room(store);
		if (!stored_block_read(store, seq, stored, err))
			return false;
	}
	assert(block_find(&stored->block, seq));
	assert(stored->hashed || stored->proof == PROOF_UNCHECKED);
	stored->last_used = ++store->clock;
	*ret = stored;
	return true;
}

bool store_block(struct store *store, uint64_t seq, const struct stored_block **ret,
		 struct err *err)
{
	if (!store_block_unchecked(store, seq, ret, err))
		return false;
	if ((*ret)->proof == PROOF_UNCHECKED)
		store_prove(store, store_cached(store, seq));
	return true;
}

bool store_next_block(struct store *store, uint64_t seq, uint64_t *ret, struct err *err)
{
	if (seq >= store->sealed) {
		*ret = MAX(seq + 1, MAX(store->head.size, block_end(&store->tail.block)));
		return true;
	}
	struct query query = db_query(
		&store->db, "SELECT first FROM blocks WHERE first > ? ORDER BY first LIMIT 1");

	query_int(&query, seq);
	*ret = store->sealed;
	if (query_row(&query) && column_int(&query, 0) > seq)
		*ret = MIN(column_int(&query, 0), store->sealed);
	assert(*ret > seq);
	return query_finish(&query, err);
}
