#include "logd/index/directory.h"

#include <stdlib.h>

#include "logd/store/readahead.h"
#include "schema/proof/fields.h"

/* Rows that are checked together, where links let one signature serve for all. */
#define ROWS_A_BATCH 128
#define SESSIONS_A_PAGE 8192

static struct sender *find_sender(const struct directory *directory, uint64_t id)
{
	return LIST_FIND(&directory->senders, id);
}

const struct sender *directory_sender(const struct directory *directory, uint64_t id)
{
	return find_sender(directory, id);
}

struct slice directory_user(const struct directory *directory, const struct session_row *row)
{
	const struct sender *sender =
		directory->users.len ? find_sender(directory, row->sender) : NULL;

	if (sender && !sender->user.len)
		sender = find_sender(directory, map_get(&directory->users, sender->sandbox));
	return sender && sender->id < row->id ? sender->user : (struct slice){0};
}

static void add_sender(struct directory *directory, const struct summary_mark *mark)
{
	const struct sender sender =
		sender_parse(mark->seq, mark->time, mark->payload, &directory->arena);

	*LIST_PUSH(&directory->senders) = sender;
	if (sender.user.len)
		*map_put(&directory->users, sender.sandbox) = sender.id;
}

static void add_mark(struct directory *directory, const struct summary_mark *mark)
{
	uint64_t id = 0;

	ranges_add(&directory->marks[mark->kind], mark->seq, mark->seq + 1);
	if (mark->kind == RECORD_SENDER)
		add_sender(directory, mark);
	if (mark->kind == RECORD_SENDER_REVOKED && fields_get_count(mark->payload, "sender", &id) &&
	    find_sender(directory, id))
		find_sender(directory, id)->revoked = mark->seq;
	if (mark->kind == RECORD_ERASE_DONE)
		fields_get_count(mark->payload, "through", &directory->erased_through);
	if (mark->kind == RECORD_ERASE || mark->kind == RECORD_EXPIRE ||
	    mark->kind == RECORD_ERASE_DONE)
		directory->erasures = mark->seq;
}

static struct listed_block *add_block(struct directory *directory, const struct summary_head *head,
				      enum block_proof proof)
{
	struct slice marks = head->marks;
	struct summary_mark mark;

	if (!directory->pages.len ||
	    directory->opened - directory->pages.items[directory->pages.len - 1].ordinal >=
		    SESSIONS_A_PAGE)
		*LIST_PUSH(&directory->pages) =
			(struct page_start){directory->blocks.len, directory->opened};
	for (struct slice from = marks; mark_take(&marks, &mark); from = marks) {
		if (mark.seq < head->first || mark.seq >= head->end)
			continue;
		add_mark(directory, &mark);
		if (mark.kind == RECORD_NOTE && mark.payload.len)
			buf_add(&directory->judgements, slice_head(from, from.len - marks.len));
	}
	struct listed_block *listed = LIST_PUSH(&directory->blocks);

	*listed = (struct listed_block){.head = *head, .proof = proof};
	listed->head.marks = (struct slice){0};
	directory->end = head->end;
	directory->opened += head->opened;
	return listed;
}

static void note_damage(struct directory *directory, uint64_t first, uint64_t end,
			const char *cause)
{
	if (!directory->damage.kind)
		err_fill(&directory->damage, ERR_DAMAGED, "records %" PRIu64 "-%" PRIu64 ": %s",
			 first, end - 1, cause);
}

static void keep_shares(struct listed_block *listed, const struct summary *summary)
{
	listed->unstored = true;
	buf_set(&listed->ids, buf_slice(&summary->ids));
	buf_set(&listed->packed, buf_slice(&summary->packed));
}

/* `*ret` is NULL for a block that cannot be read, or that does not lie within those records. */
static bool read_block(struct directory *directory, uint64_t first, uint64_t limit,
		       const struct stored_block **ret, struct err *err)
{
	struct store *store = directory->store;
	struct err fault;

	if ((directory->trusting ? store_block_unchecked : store_block)(store, first, ret,
									&fault) &&
	    (((*ret)->block.first == first && block_end(&(*ret)->block) <= limit) ||
	     err_set(&fault, ERR_DAMAGED, "two blocks hold them"))) {
		if ((*ret)->proof == PROOF_FAILED)
			note_damage(directory, first, block_end(&(*ret)->block),
				    "they are not what was signed");
		return true;
	}
	uint64_t end = 0;

	*ret = NULL;
	*err = fault;
	if (fault.kind != ERR_DAMAGED || !store_next_block(store, first, &end, err))
		return false;
	note_damage(directory, first, MIN(end, limit), fault.text);
	return true;
}

bool directory_summarize(struct directory *directory, struct listed_block *listed, struct err *err)
{
	const struct stored_block *stored = NULL;
	struct summary spare = {0};

	if (!read_block(directory, listed->head.first, listed->head.end, &stored, err))
		return false;
	keep_shares(listed, stored ? summary_of(stored, &summary_analysis, &spare) : &spare);
	summary_free(&spare);
	return true;
}

/* List the blocks up to record `limit`, for which no signed summary vouches. */
static bool add_unsigned(struct directory *directory, uint64_t limit, struct err *err)
{
	struct range range = {directory->end, limit};

	if (directory->end >= limit)
		return true;
	const struct ranges wanted = {&range, 1, 1};
	struct readahead *ahead =
		readahead_open(directory->store, &wanted, !directory->trusting, &summary_analysis);
	struct summary spare = {0};
	bool ok = true;

	while (ok && directory->end < limit) {
		const struct stored_block *stored = NULL;
		uint64_t next = 0;

		readahead_advance(ahead, directory->end);
		ok = read_block(directory, directory->end, limit, &stored, err);
		if (ok && stored) {
			const struct summary *summary =
				summary_of(stored, &summary_analysis, &spare);
			const struct summary_head head =
				summary_head_of(summary, (struct hash){0}, stored->frame);

			keep_shares(add_block(directory, &head, stored->proof), summary);
		} else if (ok &&
			   (ok = store_next_block(directory->store, directory->end, &next, err))) {
			directory->end = MIN(next, limit);
		}
	}
	summary_free(&spare);
	readahead_close(ahead);
	return ok;
}

struct batch {
	struct summary_row rows[ROWS_A_BATCH];
	bool verified[ROWS_A_BATCH];
	size_t len;
	uint64_t next; /* where the batch after it starts */
	struct arena marks;
};

/* A table that is missing or damaged has no rows, and then the blocks are read. */
static void read_batch(struct store *store, struct batch *batch)
{
	struct query query =
		db_query(&store->db, "SELECT first, link, signature, head FROM main.summaries "
				     "WHERE first >= ? ORDER BY first");
	struct err ignored;

	query_int(&query, batch->next);
	arena_reset(&batch->marks);
	batch->len = 0;
	while (batch->len < ROWS_A_BATCH && query_row(&query)) {
		struct summary_row *row = &batch->rows[batch->len];

		if (!summary_row_take(&query, row) || row->head.first < batch->next ||
		    row->head.end > store->sealed)
			continue;
		row->head.marks = arena_copy(&batch->marks, row->head.marks);
		batch->next = row->head.first + 1;
		batch->len++;
	}
	(void)!query_finish(&query, &ignored);
}

static void check_batch(struct directory *directory, struct batch *batch)
{
	struct store *store = directory->store;

	for (size_t i = batch->len; i-- > 0;) {
		const struct summary_row *row = &batch->rows[i];
		const struct checkpoint tree = {.size = row->head.end, .root = row->head.root};

		batch->verified[i] = directory->trusting ||
				     (i + 1 < batch->len && batch->verified[i + 1] &&
				      hash_equal(batch->rows[i + 1].link, row->hash)) ||
				     (summary_row_is_signed(row, &store->trust.identity) &&
				      store_extends(store, &tree));
	}
}

static bool add_sealed(struct directory *directory, struct err *err)
{
	struct store *store = directory->store;

	if (directory->end == store->sealed)
		return true;
	struct batch *batch = mem_zeroed(1, sizeof(*batch));
	bool ok = true;

	batch->next = directory->end;
	do {
		read_batch(store, batch);
		check_batch(directory, batch);
		for (size_t i = 0; ok && i < batch->len; i++) {
			const struct summary_head *head = &batch->rows[i].head;

			if (!batch->verified[i] || head->first < directory->end)
				continue;
			ok = add_unsigned(directory, head->first, err);
			if (!ok)
				break;
			add_block(directory, head, PROOF_ALONE);
			directory->verified =
				(struct checkpoint){.size = head->end, .root = head->root};
		}
	} while (ok && batch->len == ROWS_A_BATCH);
	arena_free(&batch->marks);
	free(batch);
	return ok && add_unsigned(directory, store->sealed, err);
}

/* Whether the blocks that are listed can be taken to be as they were. */
static bool is_current(struct directory *directory)
{
	struct store *store = directory->store;

	return directory->end <= store->sealed && !directory->erasing && !directory->damage.kind &&
	       (directory->trusting || !directory->verified.size ||
		store_extends(store, &directory->verified));
}

bool directory_update(struct directory *directory, struct err *err)
{
	struct store *store = directory->store;

	if (directory->generation == store->generation && directory->end == store->sealed)
		return true;
	if (!is_current(directory))
		directory_clear(directory);
	const uint64_t erasures = directory->erasures;
	const bool had_some = directory->end > 0;

	if (!add_sealed(directory, err))
		return false;
	if (had_some && erasures != directory->erasures) {
		directory_clear(directory);
		if (!add_sealed(directory, err))
			return false;
	}
	if (!directory->trusting)
		summary_make(&directory->tail, &store->tail.block);
	directory->erasing = MAX(directory_last_mark(directory, RECORD_ERASE, UINT64_MAX),
				 directory_last_mark(directory, RECORD_EXPIRE, UINT64_MAX)) >
			     directory->erased_through;
	directory->generation = store->generation;
	return true;
}

void directory_clear(struct directory *directory)
{
	for (size_t i = 0; i < directory->blocks.len; i++) {
		buf_free(&directory->blocks.items[i].ids);
		buf_free(&directory->blocks.items[i].packed);
	}
	for (size_t kind = 0; kind < DIRECTORY_KINDS; kind++)
		ranges_free(&directory->marks[kind]);
	for (size_t i = 0; i < DIRECTORY_PAGES_HELD; i++)
		session_page_free(directory->held[i]);
	free(directory->blocks.items);
	free(directory->senders.items);
	map_free(&directory->users);
	free(directory->pages.items);
	buf_free(&directory->judgements);
	summary_free(&directory->tail);
	arena_free(&directory->arena);
	*directory = (struct directory){.store = directory->store,
					.trusting = directory->trusting,
					.stop = directory->stop};
}

size_t directory_place(const struct directory *directory, uint64_t seq)
{
	size_t low = 0;

	for (size_t high = directory->blocks.len; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		*(directory->blocks.items[middle].head.first <= seq ? &low : &high) = middle;
	}
	return low;
}

bool directory_check_stop(const struct directory *directory, struct err *err)
{
	return !directory->stop || !*directory->stop ||
	       err_set(err, ERR_SYSTEM, "stopped before the end");
}

bool directory_block(struct directory *directory, uint64_t seq, bool hashes,
		     const struct stored_block **ret, enum block_proof *ret_proof, struct err *err)
{
	if (!directory_check_stop(directory, err))
		return false;
	if (!hashes && directory->blocks.len && seq < directory->end) {
		const struct listed_block *listed =
			&directory->blocks.items[directory_place(directory, seq)];

		if (!store_block_unchecked(directory->store, seq, ret, err))
			return false;
		*ret_proof = listed->proof;
		if ((*ret)->block.first == listed->head.first &&
		    block_end(&(*ret)->block) == listed->head.end &&
		    hash_equal((*ret)->frame, listed->head.frame))
			return true;
	}
	if (!store_block(directory->store, seq, ret, err))
		return false;
	*ret_proof = (*ret)->proof;
	return true;
}

bool directory_block_is_unchanged(struct directory *directory, size_t place, bool *ret,
				  struct err *err)
{
	const struct summary_head *head = &directory->blocks.items[place].head;
	struct query query = db_query(&directory->store->db,
				      "SELECT body FROM main.blocks WHERE first = ? AND count = ?");

	query_int(&query, head->first);
	query_int(&query, head->end - head->first);
	*ret = query_row(&query) && hash_equal(hash_of(column_blob(&query, 0)), head->frame);
	return query_finish(&query, err) || err->kind == ERR_DAMAGED;
}

uint64_t directory_next_mark(const struct directory *directory, uint8_t kind, uint64_t after)
{
	struct slice marks = buf_slice(&directory->tail.marks);
	uint64_t seq = after + 1;
	struct summary_mark mark;

	if (ranges_next(&directory->marks[kind], &seq))
		return seq;
	while (mark_take(&marks, &mark))
		if (mark.kind == kind && mark.seq > after)
			return mark.seq;
	return 0;
}

uint64_t directory_last_mark(const struct directory *directory, uint8_t kind, uint64_t before)
{
	struct slice marks = buf_slice(&directory->tail.marks);
	struct summary_mark mark;
	uint64_t last = 0;

	while (mark_take(&marks, &mark))
		if (mark.kind == kind && mark.seq < before)
			last = mark.seq;
	for (size_t i = directory->marks[kind].len; !last && i-- > 0;)
		if (directory->marks[kind].items[i].first < before)
			return MIN(directory->marks[kind].items[i].end, before) - 1;
	return last;
}
