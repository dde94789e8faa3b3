#include "logd/store/readahead.h"

#include "logd/store/store_internal.h"
#include "schema/base/task.h"

#define SLOTS_MAX ((size_t)8)
/* A block for one huge record is left to the reader, so that only one is in memory. */
#define BODY_MAX (4 * MIB)

struct slot {
	struct task task;
	const struct readahead *ahead;
	uint64_t first, generation;
	struct stored_block stored;
	struct packed_body packed;
	struct buf frame;
	bool sound;
};

struct readahead {
	struct store *store;
	const struct ranges *wanted;
	struct slot slots[SLOTS_MAX];
	size_t size, oldest, busy;
	uint64_t next;	/* the first record that no slot has */
	uint64_t given; /* a record of the block that the store got last */
	const struct block_analysis *analysis;
	bool hashing;
};

static void unpack_slot(void *context)
{
	struct slot *slot = context;
	struct stored_block *stored = &slot->stored;
	const struct block_analysis *analysis = slot->ahead->analysis;
	struct err ignored;

	slot->sound = stored_block_unpack(stored, &slot->packed, &ignored);
	if (!slot->sound)
		return;
	if (slot->ahead->hashing)
		stored_block_hash(stored);
	if (analysis) {
		stored->analysis = analysis;
		stored->result = analysis->make(stored);
	}
}

/* Whatever goes wrong here is met again, and reported, when the block is read the plain way. */
static bool fill_slot(struct store *store, struct slot *slot, uint64_t seq)
{
	struct query query = {0};
	struct err ignored;
	bool usable =
		stored_block_select(store, seq, &query, &slot->stored, &slot->packed, &ignored) &&
		slot->packed.size <= BODY_MAX && slot->packed.frame.len <= BODY_MAX &&
		slot->packed.count <= BLOCK_RECORDS_MAX;

	if (usable) {
		buf_set(&slot->frame, slot->packed.frame);
		slot->packed.frame = buf_slice(&slot->frame);
	}
	return query_finish(&query, &ignored) && usable;
}

static void fill_slots(struct readahead *ahead)
{
	struct store *store = ahead->store;

	while (ahead->busy < ahead->size &&
	       (!ahead->wanted || ranges_next(ahead->wanted, &ahead->next)) &&
	       ahead->next < store->sealed) {
		struct slot *slot = &ahead->slots[(ahead->oldest + ahead->busy) % ahead->size];
		const struct stored_block *cached = store_cached(store, ahead->next);

		if (cached) {
			ahead->next = block_end(&cached->block);
			continue;
		}
		if (!fill_slot(store, slot, ahead->next))
			return;
		slot->first = slot->stored.block.first;
		slot->generation = store->generation;
		ahead->next = slot->first + slot->packed.count;
		ahead->busy++;
		slot->ahead = ahead;
		task_start(&slot->task, unpack_slot, slot);
	}
}

struct readahead *readahead_open(struct store *store, const struct ranges *wanted, bool hashing,
				 const struct block_analysis *analysis)
{
	struct readahead *ahead = mem_zeroed(1, sizeof(*ahead));

	ahead->store = store;
	ahead->wanted = wanted;
	ahead->size = MIN(2 * task_cores(), SLOTS_MAX);
	ahead->given = UINT64_MAX;
	ahead->analysis = analysis;
	ahead->hashing = hashing;
	return ahead;
}

/* An erasure may have rewritten the block since the snapshot in which it was read. */
static bool is_current(struct store *store, const struct slot *slot)
{
	struct err ignored;

	if (slot->generation == store->generation)
		return true;
	struct query query =
		db_query(&store->db,
			 "SELECT 1 FROM blocks WHERE first = ? AND size = ? AND length(body) = ?");

	query_int(&query, slot->first);
	query_int(&query, slot->packed.size);
	query_int(&query, slot->frame.len);
	bool same = query_row(&query);

	return query_finish(&query, &ignored) && same;
}

/* It takes the place of the block before, so that a long pass does not flush the cache. */
static void give(struct readahead *ahead, struct slot *slot)
{
	struct store *store = ahead->store;
	struct stored_block *place =
		ahead->given < store->sealed ? store_cached(store, ahead->given) : NULL;

	if (!place)
		place = store_make_room(store);
	const struct stored_block spent = *place;

	*place = slot->stored;
	place->last_used = ++store->clock;
	slot->stored = spent;
	ahead->given = slot->first;
}

void readahead_advance(struct readahead *ahead, uint64_t seq)
{
	if (!ahead->busy) {
		ahead->next = seq;
		fill_slots(ahead);
	}
	while (ahead->busy && ahead->slots[ahead->oldest].first <= seq) {
		struct slot *slot = &ahead->slots[ahead->oldest];

		task_wait(&slot->task);
		if (slot->sound && block_find(&slot->stored.block, seq) &&
		    is_current(ahead->store, slot))
			give(ahead, slot);
		ahead->oldest = (ahead->oldest + 1) % ahead->size;
		ahead->busy--;
	}
	fill_slots(ahead);
}

void readahead_close(struct readahead *ahead)
{
	for (size_t i = 0; ahead && i < ahead->size; i++) {
		struct slot *slot = &ahead->slots[i];

		task_wait(&slot->task);
		stored_block_free(&slot->stored);
		buf_free(&slot->frame);
	}
	free(ahead);
}
