/* Making inclusion and consistency proofs, and the files that hold them. */
#include <assert.h>

#include "schema/base/encoding.h"
#include "schema/proof/tlog_proof.h"

static bool subtree_root(const struct tree_source *source, uint64_t first, uint64_t size,
			 struct hash *ret, struct err *err)
{
	struct span span;

	span_start(&span, first);
	if (!span_extend(&span, first + size, source, err))
		return false;
	*ret = span_root(&span);
	return true;
}

/*
 * Both proofs are the siblings along the path to leaf `last`. A consistency proof stops at the
 * first subtree that ends there, and starts with its root unless that is the whole old tree.
 */
static bool prove_path(const struct tree_source *source, uint64_t first, uint64_t size,
		       uint64_t last, bool consistency, struct proof *proof, struct err *err)
{
	if (consistency && first + size - 1 == last)
		return !first ||
		       subtree_root(source, first, size, &proof->hashes[proof->len++], err);
	if (size == 1)
		return true;
	uint64_t left = UINT64_C(1) << tree_largest_level(0, size - 1);

	if (last < first + left)
		return prove_path(source, first, left, last, consistency, proof, err) &&
		       subtree_root(source, first + left, size - left, &proof->hashes[proof->len++],
				    err);
	return prove_path(source, first + left, size - left, last, consistency, proof, err) &&
	       subtree_root(source, first, left, &proof->hashes[proof->len++], err);
}

bool tree_prove_inclusion(const struct tree_source *source, uint64_t index, uint64_t size,
			  struct proof *ret, struct err *err)
{
	assert(index < size);
	ret->len = 0;
	return prove_path(source, 0, size, index, false, ret, err);
}

bool tree_prove_consistency(const struct tree_source *source, uint64_t old_size, uint64_t size,
			    struct proof *ret, struct err *err)
{
	assert(old_size <= size);
	ret->len = 0;
	return !old_size || prove_path(source, 0, size, old_size - 1, true, ret, err);
}

static void add_base64_line(struct buf *out, const char *name, struct slice bytes)
{
	buf_add_str(out, name);
	base64_add(out, bytes);
	buf_add_byte(out, '\n');
}

/* Both kinds of proof end in hashes, an empty line and a checkpoint. */
static void add_ending(struct buf *out, const struct proof *path, struct slice checkpoint)
{
	for (size_t i = 0; i < path->len; i++)
		add_base64_line(out, "", hash_slice(&path->hashes[i]));
	buf_add_byte(out, '\n');
	buf_add(out, checkpoint);
}

void tlog_proof_format(const struct tlog_proof *proof, struct buf *out)
{
	buf_add_str(out, TLOG_PROOF_START);
	if (proof->extra.len)
		add_base64_line(out, "extra ", buf_slice(&proof->extra));
	buf_printf(out, "index %" PRIu64 "\n", proof->index);
	add_ending(out, &proof->path, proof->checkpoint_bytes);
}

static void add_record(struct buf *out, const struct record *record, enum disclosure disclosure)
{
	buf_add_byte(out, LOG_FORMAT);
	record_add_header(out, record);
	buf_add_byte(out, (uint8_t)disclosure);
	if (disclosure != DISCLOSE_COMMITMENT)
		buf_add(out, slice_of(record->salt, SALT_SIZE));
	buf_add(out,
		disclosure == DISCLOSE_PAYLOAD ? record->payload : hash_slice(&record->commitment));
}

bool tlog_proof_make(struct buf *out, const struct record *record, enum disclosure disclosure,
		     const struct tree_source *tree, struct slice checkpoint, struct err *err)
{
	struct tlog_proof proof = {.index = record->seq, .checkpoint_bytes = checkpoint};
	const struct hash leaf = record->hash;

	/* First, since reading the tree may evict the block that holds the record. */
	add_record(&proof.extra, record, record->erased ? DISCLOSE_COMMITMENT : disclosure);
	bool ok =
		checkpoint_parse(checkpoint, &proof.checkpoint, err) &&
		(proof.index < proof.checkpoint.size ||
		 err_set(err, ERR_INPUT, "the checkpoint ends before record %" PRIu64,
			 proof.index)) &&
		tree_prove_inclusion(tree, proof.index, proof.checkpoint.size, &proof.path, err) &&
		(tlog_proof_includes(&proof, leaf) ||
		 err_set(err, ERR_DAMAGED, "record %" PRIu64 " is not in the checkpoint's tree",
			 proof.index));

	if (ok)
		tlog_proof_format(&proof, out);
	buf_free(&proof.extra);
	return ok;
}

bool consistency_make(struct buf *out, uint64_t old_size, const struct tree_source *tree,
		      struct slice checkpoint, struct err *err)
{
	struct checkpoint newer;
	struct proof path;

	if (!checkpoint_parse(checkpoint, &newer, err) ||
	    !tree_prove_consistency(tree, old_size, newer.size, &path, err))
		return false;
	buf_printf(out, "old %" PRIu64 "\n", old_size);
	add_ending(out, &path, checkpoint);
	return true;
}

bool consistency_file_make(struct buf *out, struct slice older, struct slice newer,
			   const struct tree_source *tree, struct err *err)
{
	struct checkpoint from;
	struct checkpoint to;
	struct tlog_proof made;
	struct buf body = {0};
	bool ok = checkpoint_parse(older, &from, err) && checkpoint_parse(newer, &to, err) &&
		  (from.size <= to.size ||
		   err_set(err, ERR_USAGE, "give the older checkpoint first")) &&
		  consistency_make(&body, from.size, tree, newer, err) &&
		  consistency_parse(buf_slice(&body), &made, err) &&
		  (consistency_holds(&made, from.root) ||
		   err_set(err, ERR_DAMAGED, "the log does not join the two checkpoints"));

	if (ok) {
		add_base64_line(out, CONSISTENCY_FILE_START "from ", older);
		buf_add(out, buf_slice(&body));
	}
	buf_free(&body);
	return ok;
}
