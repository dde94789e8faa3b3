/* The tree as the file has it, and proving a block against the head in logarithmic time. */
#include <assert.h>

#include "logd/store/store_internal.h"

static struct hash from_block(struct stored_block *stored, const struct node *node)
{
	struct span span;

	stored_block_hash(stored);
	for (size_t i = 0; i < stored->span.len; i++)
		if (stored->span.nodes[i].first == node->first &&
		    stored->span.nodes[i].level == node->level)
			return stored->span.nodes[i].hash;
	for (span_start(&span, node->first); span.end < node_end(node);)
		span_add_leaf(&span, block_find(&stored->block, span.end)->hash);
	return span_root(&span);
}

/* Through the spare, so that the block that is being proved stays in the cache. */
static struct stored_block *block_with(struct store *store, uint64_t seq, struct err *err)
{
	struct stored_block *cached = store_cached(store, seq), *spare = &store->spare;

	if (cached || (spare->last_used == store->generation && block_find(&spare->block, seq)))
		return cached ? cached : spare;
	if (!stored_block_read(store, seq, spare, err))
		return NULL;
	spare->last_used = store->generation;
	return spare;
}

bool store_find_node(struct store *store, struct node *node, bool *ret_found, struct err *err)
{
	struct query query =
		db_query(&store->db, "SELECT hash FROM nodes WHERE first = ? AND level = ?");

	query_int(&query, node->first);
	query_int(&query, node->level);
	*ret_found =
		query_row(&query) && slice_copy(column_blob(&query, 0), &node->hash, HASH_SIZE);
	return query_finish(&query, err);
}

static bool read_node(void *context, struct node *node, struct err *err);

static bool from_halves(struct store *store, struct node *node, struct err *err)
{
	assert(node->level);
	struct node left = {.first = node->first, .level = node->level - 1};
	struct node right = {.first = node_end(&left), .level = left.level};
	bool ok = read_node(store, &left, err) && read_node(store, &right, err);

	node->hash = node_hash(left.hash, right.hash);
	return ok;
}

static bool read_node(void *context, struct node *node, struct err *err)
{
	struct store *store = context;
	bool found = false;

	if (node_end(node) <= store->sealed && !store_find_node(store, node, &found, err))
		return false;
	if (found)
		return true;
	if (node->first < store->sealed && node_end(node) > store->sealed)
		return from_halves(store, node, err);
	struct stored_block *stored = block_with(store, node->first, err);

	if (stored && node_end(node) > block_end(&stored->block))
		return from_halves(store, node, err);
	if (stored)
		node->hash = from_block(stored, node);
	return stored != NULL;
}

struct tree_source store_tree(struct store *store)
{
	return (struct tree_source){read_node, store};
}

bool store_span_fits_head(struct store *store, struct span *span)
{
	const struct tree_source tree = store_tree(store);
	struct err ignored;

	return !store->head_fault.kind && span->end <= store->head.size &&
	       span_extend(span, store->head.size, &tree, &ignored) &&
	       hash_equal(span_root(span), store->head.root);
}

static bool signed_alone(const struct store *store, const struct stored_block *stored)
{
	struct checkpoint kept;
	struct span span;
	struct err ignored;

	if (!checkpoint_parse(buf_slice(&stored->checkpoint), &kept, &ignored) ||
	    !span_decode(buf_slice(&stored->frontier), 0, stored->block.first, &span))
		return false;
	span_join(&span, &stored->span);
	return kept.size == span.end && hash_equal(kept.root, span_root(&span)) &&
	       checkpoint_is_from(&kept, &store->trust.identity);
}

void store_prove(struct store *store, struct stored_block *stored)
{
	const struct tree_source tree = store_tree(store);
	struct span span = {0};
	struct err ignored;

	stored_block_hash(stored);
	assert(stored->span.first == stored->block.first &&
	       stored->span.end == block_end(&stored->block));
	if (span_extend(&span, stored->block.first, &tree, &ignored)) {
		span_join(&span, &stored->span);
		if (store_span_fits_head(store, &span))
			stored->proof = PROOF_IN_HEAD;
	}
	if (stored->proof == PROOF_UNCHECKED)
		stored->proof = signed_alone(store, stored) ? PROOF_ALONE : PROOF_FAILED;
}
