#include "schema/proof/tree.h"

#include <assert.h>

struct hash node_hash(struct hash left, struct hash right)
{
	return hash_in(HASH_NODE, hash_slice(&left), hash_slice(&right));
}

unsigned tree_largest_level(uint64_t first, uint64_t end)
{
	unsigned fits = 63 - (unsigned)__builtin_clzll(end - first);

	return first ? MIN(fits, (unsigned)__builtin_ctzll(first)) : fits;
}

void span_start(struct span *span, uint64_t first)
{
	span->first = span->end = first;
	span->len = 0;
}

void span_add(struct span *span, const struct node *node, tree_node_fn *merged, void *context)
{
	struct node top = *node;

	assert(top.first == span->end);
	span->end = node_end(&top);
	while (span->len && span->nodes[span->len - 1].level == top.level &&
	       (top.first >> top.level & 1)) {
		const struct node *left = &span->nodes[--span->len];

		top = (struct node){left->first, top.level + 1, node_hash(left->hash, top.hash)};
		if (merged)
			merged(context, &top);
	}
	span->nodes[span->len++] = top;
}

void span_add_leaf(struct span *span, struct hash leaf)
{
	span_add(span, &(struct node){span->end, 0, leaf}, NULL, NULL);
}

void span_join(struct span *span, const struct span *next)
{
	for (size_t i = 0; i < next->len; i++)
		span_add(span, &next->nodes[i], NULL, NULL);
}

struct hash span_root(const struct span *span)
{
	if (!span->len)
		return hash_of(SLICE(""));
	struct hash root = span->nodes[span->len - 1].hash;

	for (size_t i = span->len - 1; i-- > 0;)
		root = node_hash(span->nodes[i].hash, root);
	return root;
}

bool span_decode(struct slice hashes, uint64_t first, uint64_t end, struct span *ret)
{
	span_start(ret, first);
	while (ret->end < end) {
		struct node node = {.first = ret->end, .level = tree_largest_level(ret->end, end)};
		if (!slice_take_copy(&hashes, &node.hash, HASH_SIZE))
			return false;
		span_add(ret, &node, NULL, NULL);
	}
	return !hashes.len;
}

bool span_extend(struct span *span, uint64_t end, const struct tree_source *source, struct err *err)
{
	while (span->end < end) {
		struct node node = {.first = span->end,
				    .level = tree_largest_level(span->end, end)};

		if (!source->read(source->context, &node, err))
			return false;
		span_add(span, &node, NULL, NULL);
	}
	return true;
}

/*
 * RFC 9162, 2.1.3.2 and 2.1.4.2: climb from place `node` of a row that ends at `last`. Both roots
 * start as that node's hash. `*older` takes only left siblings, so it is of the tree that ends
 * there.
 */
static bool climb(const struct hash *siblings, size_t len, uint64_t node, uint64_t last,
		  struct hash *older, struct hash *newer)
{
	for (size_t i = 0; i < len; i++, node >>= 1, last >>= 1) {
		if (!last)
			return false;
		/* A last node with no sibling moves up as it is. */
		while (node == last && !(node & 1))
			node = last = last >> 1;
		if (node & 1)
			*older = node_hash(siblings[i], *older);
		*newer = node & 1 ? node_hash(siblings[i], *newer) : node_hash(*newer, siblings[i]);
	}
	return !last;
}

bool tree_check_inclusion(const struct proof *proof, uint64_t index, struct hash leaf,
			  uint64_t size, struct hash root)
{
	struct hash older = leaf;

	return index < size && climb(proof->hashes, proof->len, index, size - 1, &older, &leaf) &&
	       hash_equal(leaf, root);
}

bool tree_check_consistency(const struct proof *proof, uint64_t old_size, struct hash old_root,
			    uint64_t size, struct hash root)
{
	if (!old_size || old_size >= size || !proof->len)
		return old_size && old_size == size && !proof->len && hash_equal(old_root, root);
	/* The proof starts with the old tree's last full subtree, unless that is all of it. */
	int level = __builtin_ctzll(old_size);
	uint64_t node = (old_size - 1) >> level;
	size_t start = node != 0;
	struct hash older = start ? proof->hashes[0] : old_root;
	struct hash newer = older;

	return climb(proof->hashes + start, proof->len - start, node, (size - 1) >> level, &older,
		     &newer) &&
	       hash_equal(older, old_root) && hash_equal(newer, root);
}
