/* Opening a log, and its head and tail. */
#include <assert.h>

#include "logd/store/store_internal.h"
#include "schema/base/file.h"

struct store *store_adopt(const char *dir, struct db db)
{
	struct store *store = mem_zeroed(1, sizeof(*store));

	store->dir = mem_printf("%s", dir);
	store->db = db;
	return store;
}

bool store_check_format(struct store *store, struct err *err)
{
	uint64_t application = 0, format = 0;

	if (!db_run(&store->db, "PRAGMA application_id", &application, err) ||
	    !db_run(&store->db, "PRAGMA user_version", &format, err))
		return false;
	if (application != STORE_APPLICATION_ID || (int64_t)format < 1)
		return err_set(err, ERR_DAMAGED, STORE_FILE " is not marked as a tracewax log");
	return format <= LOG_FORMAT_SCOPED_HOLDS ||
	       err_set(err, ERR_INPUT,
		       "the log has format %" PRIu64
		       ", and this release reads up to format %d; upgrade tracewax",
		       format, LOG_FORMAT_SCOPED_HOLDS);
}

bool store_open_file(const char *dir, struct store **ret, struct err *err)
{
	char *path = mem_printf("%s/" STORE_FILE, dir);
	struct db db = {0};
	bool ok = file_readable(path, err) && db_open_reading(path, &db, err);

	free(path);
	*ret = store_adopt(dir, db);
	if (ok && store_check_format(*ret, err))
		return true;
	store_close(*ret);
	*ret = NULL;
	if (err->kind == ERR_MISSING)
		return err_set(
			err, ERR_MISSING,
			"there is no log in %s; `tracewax import --discover` makes one from your agents' "
			"logs, and --log DIR names another",
			dir);
	return err_wrap(err, "%s", dir);
}

void store_close(struct store *store)
{
	if (!store)
		return;
	db_close(&store->db);
	for (size_t i = 0; i < STORE_CACHED_BLOCKS; i++)
		stored_block_free(&store->cache[i]);
	stored_block_free(&store->spare);
	stored_block_free(&store->tail);
	buf_free(&store->head_bytes);
	free(store->dir);
	free(store);
}

static bool read_genesis(struct store *store, struct err *err)
{
	struct stored_block *first = &store->spare;

	if (!stored_block_read(store, 0, first, err) ||
	    !genesis_parse(first->block.records.items, &store->genesis, err))
		return false;
	stored_block_hash(first);
	store->trust = (struct trust){store->genesis.identity, first->block.records.items[0].hash};
	return true;
}

static bool read_head(struct store *store, struct err *err)
{
	struct query query = db_query(&store->db, "SELECT checkpoint, prev, seed FROM head");
	struct block *tail = &store->tail.block;

	store->head = (struct checkpoint){0};
	store->head_bytes.len = 0;
	tail->seeded = false;
	if (query_row(&query)) {
		buf_set(&store->head_bytes, slice_head(column_blob(&query, 0), NOTE_SIZE_MAX + 1));
		tail->seeded = slice_copy(column_blob(&query, 1), &tail->prev, HASH_SIZE) &&
			       slice_copy(column_blob(&query, 2), tail->seed, SEED_SIZE);
	}
	if (!query_finish(&query, err))
		return false;
	if (!checkpoint_parse(buf_slice(&store->head_bytes), &store->head, err) ||
	    store->head.size > INT64_MAX) {
		store->head = (struct checkpoint){0};
		return err_set(err, ERR_DAMAGED, "the head checkpoint is missing or unreadable");
	}
	return checkpoint_is_from(&store->head, &store->trust.identity) ||
	       err_set(err, ERR_DAMAGED,
		       "the head checkpoint is not signed by the log's identity key");
}

/* Where the tail starts, and room for it, so that payloads do not move while it is read. */
static bool measure_tail(struct store *store, struct err *err)
{
	struct query query = db_query(&store->db, "SELECT min(first), sum(length(body)) FROM tail");
	uint64_t size = 0;

	store->sealed = store->head.size;
	if (query_row(&query) && !column_is_null(&query, 0)) {
		if (!store->head.size || column_int(&query, 0) < store->head.size)
			store->sealed = MIN(column_int(&query, 0), INT64_MAX);
		size = column_int(&query, 1);
	}
	block_reset(&store->tail.block, store->sealed);
	store->tail.stored_size = size;
	if (!query_finish(&query, err))
		return false;
	if (size > BLOCK_BODY_MAX)
		return err_set(err, ERR_DAMAGED, "the tail is larger than any block");
	buf_reserve(&store->tail.block.body, size);
	return true;
}

static bool read_tail(struct store *store, struct err *err)
{
	struct block *tail = &store->tail.block;

	store->tail.hashed = false;
	store->tail.proof = PROOF_UNCHECKED;
	if (!measure_tail(store, err))
		return false;
	struct query query = db_query(
		&store->db, "SELECT first, count, body FROM tail WHERE first < ? ORDER BY 1");
	bool ok = true;

	query_int(&query, store->head.size ? store->head.size : INT64_MAX);
	while (ok && query_row(&query)) {
		struct slice body = column_blob(&query, 2);
		size_t start = tail->body.len;

		if (!tail->seeded || column_int(&query, 0) != block_end(tail) ||
		    body.len > store->tail.stored_size - start) {
			ok = err_set(err, ERR_DAMAGED, "the tail's rows do not follow each other");
			break;
		}
		buf_add(&tail->body, body);
		ok = block_decode(tail, slice_from(buf_slice(&tail->body), start),
				  column_int(&query, 1), err);
	}
	return query_finish(&query, err) && ok;
}

/* Damage is kept in `fault` and passed over; any other failure is the caller's. */
static bool read_part(struct store *store, bool (*read)(struct store *, struct err *),
		      struct err *fault, struct err *err)
{
	if (read(store, fault))
		fault->kind = ERR_NONE;
	return !fault->kind || fault->kind == ERR_DAMAGED ||
	       err_set(err, fault->kind, "%s", fault->text);
}

bool store_load(struct store *store, struct err *err)
{
	const char *reach = "SELECT first + count FROM blocks ORDER BY first DESC";

	store_forget_blocks(store);
	if ((!store->trust.identity.name[0] &&
	     !read_part(store, read_genesis, &store->genesis_fault, err)) ||
	    !read_part(store, read_head, &store->head_fault, err) ||
	    !read_part(store, read_tail, &store->tail_fault, err))
		return false;
	/* Without a head, the blocks still say how far they reach. */
	if (!store->sealed && !db_run(&store->db, reach, &store->sealed, err) &&
	    err->kind != ERR_DAMAGED)
		return false;
	store->sealed = MIN(store->sealed, INT64_MAX);
	if (!store->tail.block.records.len)
		store->tail.block.first = store->sealed;
	assert(store->sealed <= INT64_MAX && store->head.size <= INT64_MAX);
	assert(store->tail.block.records.len || store->tail.block.first == store->sealed);
	store->generation++;
	return true;
}

bool store_open_snapshot(const char *dir, struct store **ret, struct err *err)
{
	if (!store_open_file(dir, ret, err))
		return false;
	(*ret)->snapshots = 1;
	return (db_run(&(*ret)->db, "BEGIN", NULL, err) && store_load(*ret, err)) ||
	       err_wrap(err, "reading %s", dir);
}
