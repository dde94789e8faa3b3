/* The Merkle tree of RFC 6962: building it, and making and checking its proofs. */
#pragma once

#include "schema/base/buf.h"
#include "schema/base/err.h"
#include "schema/proof/hash.h"

#define TREE_LEVELS 64

/* A full subtree: the 2^level leaves from `first`, which is a multiple of that count. */
struct node {
	uint64_t first;
	unsigned level;
	struct hash hash;
};

static inline uint64_t node_end(const struct node *node)
{
	return node->first + (UINT64_C(1) << node->level);
}

/* The fewest full subtrees that cover leaves `first` up to `end`. {0} is the empty tree. */
struct span {
	uint64_t first, end;
	size_t len;
	struct node nodes[2 * TREE_LEVELS];
};

typedef void tree_node_fn(void *context, const struct node *node);

struct hash node_hash(struct hash left, struct hash right);
/* The level of the largest full subtree that starts at `first` and stops by `end`. */
unsigned tree_largest_level(uint64_t first, uint64_t end);

/* Start an empty span at leaf `first`. */
void span_start(struct span *span, uint64_t first);
/* Add the subtree that starts at `span->end`. `merged`, unless NULL, gets each new parent. */
void span_add(struct span *span, const struct node *node, tree_node_fn *merged, void *context);
void span_add_leaf(struct span *span, struct hash leaf);
/* Add all of the span that follows. */
void span_join(struct span *span, const struct span *next);
/* The root of a span that starts at 0, or at the start of a subtree. */
struct hash span_root(const struct span *span);
/* The hashes alone, from left to right. */
void span_encode(const struct span *span, struct buf *out);
/* Read the span of leaves `first` up to `end`. False if there are too few or too many hashes. */
bool span_decode(struct slice hashes, uint64_t first, uint64_t end, struct span *ret);

/* Where a prover gets its hashes: `read` fills in that of the full subtree `*node`. */
struct tree_source {
	bool (*read)(void *context, struct node *node, struct err *err);
	void *context;
};

/* Extend `span` up to leaf `end`. */
MUST_USE bool span_extend(struct span *span, uint64_t end, const struct tree_source *source,
			  struct err *err);

/* A proof's hashes, deepest first. */
struct proof {
	size_t len;
	struct hash hashes[TREE_LEVELS + 1];
};

/* Prove that leaf `index`, which must be below `size`, is in the tree. */
MUST_USE bool tree_prove_inclusion(const struct tree_source *source, uint64_t index, uint64_t size,
				   struct proof *ret, struct err *err);
/* Prove that the tree grew from `old_size`, at most `size`. From 0 the proof is empty. */
MUST_USE bool tree_prove_consistency(const struct tree_source *source, uint64_t old_size,
				     uint64_t size, struct proof *ret, struct err *err);
bool tree_check_inclusion(const struct proof *proof, uint64_t index, struct hash leaf,
			  uint64_t size, struct hash root);
/* False for an old size of 0, from which nothing can be proved. */
bool tree_check_consistency(const struct proof *proof, uint64_t old_size, struct hash old_root,
			    uint64_t size, struct hash root);
