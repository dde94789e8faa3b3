/* Unpacks and hashes the next blocks on other cores, for those who read a log from end to end. */
#include "logd/store/store_internal.h"

#include <zstd.h>

#include "schema/base/task.h"

#define SLOTS_MAX ((size_t)8)
/* A block for one huge record is left to the reader, so that only one is in memory. */
#define BODY_MAX (4 * MIB)

struct slot {
	struct task task;
	const struct ahead *ahead;
	uint64_t first;
	struct stored_block stored;
	struct packed_body packed;
	struct buf frame;
	ZSTD_DCtx *unpacker;
	bool sound;
};

struct ahead {
	struct slot slots[SLOTS_MAX];
	size_t size, oldest, busy;
	uint64_t next; /* the first record that no slot has */
	const struct study *study;
	bool hashing;
};

static void unpack_slot(void *context)
{
	struct slot *slot = context;
	struct stored_block *stored = &slot->stored;
	const struct study *study = slot->ahead->study;
	struct err ignored;

	slot->sound = stored_block_unpack(stored, &slot->packed, &slot->unpacker, &ignored);
	if (!slot->sound)
		return;
	if (slot->ahead->hashing)
		stored_block_hash(stored);
	if (study) {
		stored->study = study;
		stored->findings = study->make(&stored->block);
	}
}

/* Whatever goes wrong here is met again, and reported, when the block is read the plain way. */
static bool fill_slot(struct store *store, struct slot *slot, uint64_t seq)
{
	struct query query = {0};
	struct err ignored;
	bool usable =
		stored_block_select(store, seq, &query, &slot->stored, &slot->packed, &ignored) &&
		slot->stored.block.first == seq && slot->packed.size <= BODY_MAX &&
		slot->packed.frame.len <= BODY_MAX && slot->packed.count <= BLOCK_RECORDS_MAX;

	if (usable) {
		buf_set(&slot->frame, slot->packed.frame);
		slot->packed.frame = buf_slice(&slot->frame);
	}
	return query_finish(&query, &ignored) && usable;
}

static void top_up(struct store *store)
{
	struct ahead *ahead = store->ahead;

	while (ahead->busy < ahead->size && ahead->next < store->sealed) {
		struct slot *slot = &ahead->slots[(ahead->oldest + ahead->busy) % ahead->size];

		if (!fill_slot(store, slot, ahead->next))
			return;
		slot->first = ahead->next;
		ahead->next += slot->packed.count;
		ahead->busy++;
		slot->ahead = ahead;
		task_start(&slot->task, unpack_slot, slot);
	}
}

static void begin(struct store *store, uint64_t seq, const struct study *study, bool hashing)
{
	store_stop_reading_ahead(store);
	store->ahead = mem_zeroed(1, sizeof(*store->ahead));
	store->ahead->size = MIN(2 * task_cores(), SLOTS_MAX);
	store->ahead->study = study;
	store->ahead->next = seq;
	store->ahead->hashing = hashing;
	top_up(store);
}

void store_read_ahead(struct store *store, const struct study *study)
{
	begin(store, 0, study, true);
}

void store_read_ahead_from(struct store *store, uint64_t seq, bool hashing)
{
	begin(store, seq, NULL, hashing);
}

bool ahead_take(struct store *store, uint64_t seq, struct stored_block *out)
{
	struct ahead *ahead = store->ahead;
	bool taken = false;

	if (!ahead->busy) {
		ahead->next = seq;
		top_up(store);
	}
	while (!taken && ahead->busy && ahead->slots[ahead->oldest].first <= seq) {
		struct slot *slot = &ahead->slots[ahead->oldest];

		task_wait(&slot->task);
		taken = slot->sound && block_find(&slot->stored.block, seq);
		if (taken) {
			const struct stored_block spent = *out;

			*out = slot->stored;
			slot->stored = spent;
		}
		ahead->oldest = (ahead->oldest + 1) % ahead->size;
		ahead->busy--;
	}
	top_up(store);
	return taken;
}

void store_stop_reading_ahead(struct store *store)
{
	for (size_t i = 0; store->ahead && i < store->ahead->size; i++) {
		struct slot *slot = &store->ahead->slots[i];

		task_wait(&slot->task);
		stored_block_free(&slot->stored);
		buf_free(&slot->frame);
		ZSTD_freeDCtx(slot->unpacker);
	}
	free(store->ahead);
	store->ahead = NULL;
}
