/* Turning the open block into a compressed row, with its tree nodes and index rows. */
#include <zstd.h>

#include "logd/writer/writer_internal.h"

/* The fastest search, over the whole block: within 5% of level 3's size on agents' logs. */
static ZSTD_CCtx *new_compressor(void)
{
	ZSTD_CCtx *compressor = ZSTD_createCCtx();

	if (!compressor)
		return NULL;
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, 21);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, 17);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, 7);
	return compressor;
}

static void compress(void *context)
{
	struct packing *packing = context;

	packing->body.len = 0;
	block_encode(&packing->block, 0, &packing->body);
	size_t room = ZSTD_compressBound(packing->body.len);

	if (!packing->compressor)
		packing->compressor = new_compressor();
	packing->frame_len =
		!packing->compressor
			? (size_t)-1
			: ZSTD_compress2(packing->compressor, buf_reserve(&packing->frame, room),
					 room, packing->body.ptr, packing->body.len);
	if (!ZSTD_isError(packing->frame_len))
		packing->frame_hash = hash_of(slice_of(packing->frame.ptr, packing->frame_len));
}

static void hash_records(void *context)
{
	struct packing *packing = context;

	block_hash(&packing->block, &packing->span);
}

static void summarize(void *context)
{
	struct packing *packing = context;

	summary_make(&packing->summary, &packing->block);
}

void packing_run(struct packing *packing)
{
	compress(packing);
	summarize(packing);
}

void packing_free(struct packing *packing)
{
	block_free(&packing->block);
	buf_free(&packing->checkpoint);
	buf_free(&packing->body);
	buf_free(&packing->frame);
	summary_free(&packing->summary);
	ZSTD_freeCCtx(packing->compressor);
	packing->compressor = NULL;
}

void seal_await_hashes(struct writer *writer)
{
	struct packing *packing = writer->packing;

	if (!packing->pending || writer->open_span.end > writer->open.first)
		return;
	task_wait(&packing->hashing);
	writer->last_hash = packing->block.records.items[packing->block.records.len - 1].hash;
}

static void await_tasks(struct packing *packing)
{
	task_wait(&packing->compressing);
	task_wait(&packing->hashing);
	task_wait(&packing->summarizing);
	packing->pending = false;
}

void seal_cancel(struct writer *writer)
{
	await_tasks(writer->packing);
}

struct node_sink {
	struct db *db;
	struct err *err;
	bool ok;
};

static void store_node(void *context, const struct node *node)
{
	struct node_sink *sink = context;

	if (!sink->ok)
		return;
	struct query query = db_query(sink->db, "REPLACE INTO nodes VALUES (?, ?, ?)");

	query_int(&query, node->first);
	query_int(&query, node->level);
	query_blob(&query, hash_slice(&node->hash));
	sink->ok = query_run(&query, sink->err);
}

bool seal_store_nodes(struct db *db, struct span *tree, const struct span *span, struct err *err)
{
	struct node_sink sink = {db, err, true};

	for (size_t i = 0; i < span->len; i++) {
		store_node(&sink, &span->nodes[i]);
		span_add(tree, &span->nodes[i], store_node, &sink);
	}
	return sink.ok;
}

static bool store_packed(struct writer *writer, const struct packing *packing, struct err *err)
{
	const struct block *block = &packing->block;
	struct query query =
		db_query(&writer->store->db, "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
	struct buf frontier = {0};

	buf_reserve(&frontier, 0);
	span_encode(&writer->sealed_tree, &frontier);
	query_int(&query, block->first);
	query_int(&query, block->records.len);
	query_blob(&query, hash_slice(&block->prev));
	query_blob(&query, slice_of(block->seed, SEED_SIZE));
	query_blob(&query, buf_slice(&frontier));
	query_blob(&query, buf_slice(&packing->checkpoint));
	query_int(&query, packing->body.len);
	query_blob(&query, slice_of(packing->frame.ptr, packing->frame_len));
	bool ok = query_run(&query, err);

	buf_free(&frontier);
	return ok;
}

static bool store_finished(struct writer *writer, struct packing *packing, struct err *err)
{
	struct db *db = &writer->store->db;

	assert(packing->block.first == writer->sealed_tree.end &&
	       packing->span.end == block_end(&packing->block));
	writer_sign(writer, &packing->span, &packing->checkpoint);
	if (ZSTD_isError(packing->frame_len))
		return err_set(err, ERR_SYSTEM, "cannot compress a block: %s",
			       ZSTD_getErrorName(packing->frame_len));
	const struct span before = writer->sealed_tree;
	bool ok = store_packed(writer, packing, err) &&
		  seal_store_nodes(db, &writer->sealed_tree, &packing->span, err);
	const struct summary_head head = summary_head_of(
		&packing->summary, span_root(&writer->sealed_tree), packing->frame_hash);

	ok = ok && summaries_put(db, &packing->summary, &head, &before, writer->identity, err) &&
	     index_add_block(db, &packing->block, &packing->summary, err) &&
	     db_run(db, "DELETE FROM tail", NULL, err);

	writer->store->sealed = packing->span.end;
	if (packing->body.len > 4 * BLOCK_TARGET_BYTES)
		packing_free(packing);
	return ok;
}

/* A small block is not worth waking another thread for. */
static void start_work(struct packing *packing, struct task *task, void (*work)(void *context))
{
	if (packing->block.body.len > 64 * KIB)
		task_start(task, work, packing);
	else
		work(packing);
}

static bool finish_packing(struct writer *writer, struct packing *packing, struct err *err)
{
	if (!packing->pending)
		return true;
	await_tasks(packing);
	return store_finished(writer, packing, err);
}

bool seal_start(struct writer *writer, struct err *err)
{
	struct packing *before = writer->packing;
	struct packing *packing = &writer->packings[before == &writer->packings[0]];
	const struct block emptied = packing->block;

	assert(writer->state == WRITER_IN_TURN && !packing->pending);
	if (!writer->open.records.len)
		return true;
	/* The block before is waited for only once the other threads have this one to work on. */
	packing->block = writer->open;
	packing->span = writer->open_span;
	packing->pending = true;
	start_work(packing, &packing->compressing, compress);
	start_work(packing, &packing->summarizing, summarize);
	seal_await_hashes(writer);
	if (writer->open_span.end == writer->open.first)
		packing->block.prev = writer->last_hash;
	start_work(packing, &packing->hashing, hash_records);
	writer->packing = packing;
	writer->open = emptied;
	block_reset(&writer->open, block_end(&packing->block));
	span_start(&writer->open_span, writer->open.first);
	return finish_packing(writer, before, err);
}

bool seal_finish(struct writer *writer, struct err *err)
{
	seal_await_hashes(writer);
	return finish_packing(writer, writer->packing, err);
}

bool writer_seal(struct writer *writer, struct err *err)
{
	return seal_start(writer, err) && seal_finish(writer, err);
}

bool writer_pack(struct writer *writer, struct err *err)
{
	return writer_seal(writer, err) &&
	       db_exec(&writer->store->db, "PRAGMA incremental_vacuum", err);
}
