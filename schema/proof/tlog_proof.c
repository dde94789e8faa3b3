#include "schema/proof/tlog_proof.h"

#include "schema/base/encoding.h"

/* Both kinds of proof end in a line with a number, hashes, an empty line and a checkpoint. */
static bool parse_ending(struct slice in, const char *name, struct tlog_proof *ret, struct err *err)
{
	struct proof *path = &ret->path;
	struct slice line;

	if (!slice_skip(&in, slice_str(name)) || !slice_cut(&in, '\n', &line))
		return err_set(err, ERR_INPUT, "the proof lacks its line \"%s...\"", name);
	if (!slice_to_u64(line, &ret->index))
		return err_set(err, ERR_INPUT, "the proof's line \"%s...\" is not a number", name);
	for (path->len = 0; !slice_skip(&in, SLICE("\n"));) {
		if (!slice_cut(&in, '\n', &line))
			return err_set(err, ERR_INPUT, "the proof ends before its checkpoint");
		if (path->len == COUNT_OF(path->hashes))
			return err_set(err, ERR_INPUT, "the proof has more hashes than any tree");
		if (!base64_decode_exact(line, &path->hashes[path->len++], HASH_SIZE))
			return err_set(err, ERR_INPUT,
				       "hash %zu of the proof is not 32 bytes in base64",
				       path->len);
	}
	ret->checkpoint_bytes = in;
	return checkpoint_parse(in, &ret->checkpoint, err);
}

bool consistency_parse(struct slice bytes, struct tlog_proof *ret, struct err *err)
{
	return parse_ending(bytes, "old ", ret, err);
}

bool tlog_proof_parse(struct slice bytes, struct tlog_proof *ret, struct err *err)
{
	struct slice text;

	ret->extra.len = 0;
	ret->is_inclusion = slice_skip(&bytes, SLICE(TLOG_PROOF_START));
	if (!ret->is_inclusion && !slice_skip(&bytes, SLICE(CONSISTENCY_FILE_START)))
		return err_set(err, ERR_INPUT, "not a proof file");
	if (slice_skip(&bytes, ret->is_inclusion ? SLICE("extra ") : SLICE("from ")) &&
	    !(slice_cut(&bytes, '\n', &text) && base64_decode(text, &ret->extra)))
		return err_set(err, ERR_INPUT, "the proof's second line is cut or not base64");
	if (!ret->is_inclusion && !ret->extra.len)
		return err_set(err, ERR_INPUT, "the proof lacks its line \"from ...\"");
	return ret->is_inclusion ? parse_ending(bytes, "index ", ret, err)
				 : consistency_parse(bytes, ret, err);
}

bool tlog_proof_includes(const struct tlog_proof *proof, struct hash leaf)
{
	return tree_check_inclusion(&proof->path, proof->index, leaf, proof->checkpoint.size,
				    proof->checkpoint.root);
}

bool tlog_proof_record(const struct tlog_proof *proof, struct record *ret,
		       enum disclosure *ret_disclosure, struct err *err)
{
	struct slice in = buf_slice(&proof->extra);
	bool ok = big_endian_take(&in, 1) == LOG_FORMAT && record_take_header(&in, ret);

	*ret_disclosure = (enum disclosure)big_endian_take(&in, 1);
	return (ok && *ret_disclosure <= DISCLOSE_PAYLOAD &&
		record_read_content(in, *ret_disclosure, ret)) ||
	       err_set(err, ERR_INPUT, "the proof's extra line holds no record of this format");
}

bool tlog_proof_matches(const struct record *record, struct slice payload)
{
	return hash_equal(record->commitment, record_commitment(record, payload));
}

bool consistency_holds(const struct tlog_proof *proof, struct hash old_root)
{
	const struct checkpoint *newer = &proof->checkpoint;
	const struct hash empty = hash_of(SLICE(""));

	if (!proof->old_size)
		return !proof->path.len && hash_equal(old_root, empty) &&
		       (newer->size || hash_equal(newer->root, empty));
	return tree_check_consistency(&proof->path, proof->old_size, old_root, newer->size,
				      newer->root);
}
