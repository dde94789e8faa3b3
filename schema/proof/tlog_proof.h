/*
 * Proofs as files. That a record is in a log: C2SP tlog-proof, with the record in its `extra` line.
 * That a log only grew: the body of a C2SP tlog-witness request. docs/format.md has the layouts.
 */
#pragma once

#include "schema/proof/note.h"
#include "schema/proof/record.h"
#include "schema/proof/tree.h"

#define TLOG_PROOF_START "c2sp.org/tlog-proof@v1\n"
#define CONSISTENCY_FILE_START "tracewax-consistency@v1\n"
#define PROOF_FILE_MAX (RECORD_PAYLOAD_MAX / 3 * 4 + MIB)

/*
 * Append a proof that `record`, with its hashes and salt filled in, is in the tree of the signed
 * `checkpoint`. An erased record discloses its commitment alone. ERR_DAMAGED, and nothing
 * appended, if the proof would not hold.
 */
MUST_USE bool tlog_proof_make(struct buf *out, const struct record *record,
			      enum disclosure disclosure, const struct tree_source *tree,
			      struct slice checkpoint, struct err *err);

/* A proof of either kind. Start one as {0}, and free `extra`. It points into the parsed bytes. */
struct tlog_proof {
	bool is_inclusion;
	struct buf extra; /* the record, or the older checkpoint */
	union {
		uint64_t index, old_size;
	};
	struct proof path;
	struct slice checkpoint_bytes;
	struct checkpoint checkpoint;
};

/* Read a proof file of either kind. Checks its form, and no hash or signature. */
MUST_USE bool tlog_proof_parse(struct slice bytes, struct tlog_proof *ret, struct err *err);
void tlog_proof_format(const struct tlog_proof *proof, struct buf *out);
/* Whether the path leads from `leaf` to the checkpoint, whose signer the caller must check. */
bool tlog_proof_includes(const struct tlog_proof *proof, struct hash leaf);
/*
 * The record in `extra`, with its hash worked out afresh; it points into the proof. It is authentic
 * only if the proof includes that hash. Its salt is so only once a payload has matched it.
 */
MUST_USE bool tlog_proof_record(const struct tlog_proof *proof, struct record *ret,
				enum disclosure *ret_disclosure, struct err *err);
/* Whether `payload` is that of a record whose salt was disclosed. */
bool tlog_proof_matches(const struct record *record, struct slice payload);

/* Append a consistency proof. Needs `old_size` to be at most the checkpoint's size. */
MUST_USE bool consistency_make(struct buf *out, uint64_t old_size, const struct tree_source *tree,
			       struct slice checkpoint, struct err *err);
/* Read a consistency proof without its older checkpoint. Checks its form, and no hash or signature.
 */
MUST_USE bool consistency_parse(struct slice bytes, struct tlog_proof *ret, struct err *err);
/* Whether the newer tree starts with the one of `old_root`. All start with the empty tree. */
bool consistency_holds(const struct tlog_proof *proof, struct hash old_root);

/* Append a consistency proof with both its checkpoints. ERR_DAMAGED if it would not hold. */
MUST_USE bool consistency_file_make(struct buf *out, struct slice older, struct slice newer,
				    const struct tree_source *tree, struct err *err);
