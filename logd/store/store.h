/*
 * Reads a log. It needs no key, changes nothing, and trusts nothing in the file: damage leaves the
 * store open, with the fault kept, so that the rest can still be read. One thread at a time.
 */
#pragma once

#include "logd/store/db.h"
#include "schema/proof/block.h"
#include "schema/proof/note.h"
#include "schema/proof/trust.h"

#define STORE_FILE "log.db"
#define STORE_APPLICATION_ID 0x74776178 /* "twax" */
#define STORE_CACHED_BLOCKS 8

/* How far a block's bytes are vouched for, from worst to best. */
enum block_proof {
	PROOF_UNCHECKED,
	PROOF_FAILED,
	PROOF_ALONE,   /* by the checkpoint kept with it, but no path leads to the head */
	PROOF_IN_HEAD, /* by the head checkpoint */
};

struct stored_block;

/* Work on each block that can be done on another thread. */
struct block_analysis {
	void *(*make)(const struct stored_block *stored);
	void (*free)(void *result);
};

struct stored_block {
	struct block block;
	struct buf frontier, checkpoint; /* empty for the tail */
	uint64_t stored_size;
	struct hash frame; /* the SHA-256 of the compressed body; not of the tail */
	bool hashed;
	struct span span; /* once hashed */
	enum block_proof proof;
	uint64_t last_used; /* 0 while it holds nothing */
	const struct block_analysis *analysis;
	void *result; /* of that analysis, if the block was read ahead */
};

/* Read the fields freely; only the store and the writer change them. */
struct store {
	char *dir;
	struct db db;

	struct genesis genesis; /* as the file has it */
	struct trust trust;
	struct buf head_bytes;
	struct checkpoint head; /* size 0 if it cannot be read */
	uint64_t sealed;	/* records before this are in blocks, the rest in the tail */
	struct stored_block tail;
	/* ERR_NONE where all is well. A sound head is signed by `trust.identity`. */
	struct err genesis_fault, head_fault, tail_fault;
	/* Rises each time that store_begin finds the log changed. */
	uint64_t generation;

	uint64_t blocks_read; /* from the database, so far */
	uint64_t data_version, clock;
	int64_t idle_since; /* when the file last changed, if it was at rest when last read */
	unsigned snapshots;
	struct stored_block cache[STORE_CACHED_BLOCKS], spare;
};

bool store_exists(const char *dir);
/* ERR_MISSING without a log, ERR_INPUT for a newer format, ERR_DAMAGED if nothing can be read. */
MUST_USE bool store_open(const char *dir, struct store **ret, struct err *err);
/* store_open and store_begin in one. Close `*ret` whatever the result. */
MUST_USE bool store_open_snapshot(const char *dir, struct store **ret, struct err *err);
/* A store over a database that the caller has opened, and that the store now owns. */
struct store *store_adopt(const char *dir, struct db db);
MUST_USE bool store_check_format(struct store *store, struct err *err);
void store_close(struct store *store);

/*
 * Every read happens between these two, and sees the log as it was at the outermost begin. Keep
 * that short where a person may wait: an open snapshot delays erasure.
 */
MUST_USE bool store_begin(struct store *store, struct err *err);
void store_end(struct store *store);
/*
 * Sync the WAL before passing the head checkpoint on. A writer that was killed before its sync
 * leaves a commit that readers see and that a power cut would still undo.
 */
MUST_USE bool store_make_durable(const struct store *store, struct err *err);
/* ERR_DAMAGED with the first of the three faults, if there is one. */
MUST_USE bool store_check_faults(const struct store *store, struct err *err);
/* Read the head and the tail, and forget the cached blocks. */
MUST_USE bool store_load(struct store *store, struct err *err);
/* store_load if anyone else has written, or in any case with `force`. */
MUST_USE bool store_refresh(struct store *store, bool force, struct err *err);

/*
 * The block that holds record `seq`, which may be the tail, with its `proof` worked out. It lasts
 * until the next call on the store. ERR_DAMAGED if it is missing or cannot be decoded.
 */
MUST_USE bool store_block(struct store *store, uint64_t seq, const struct stored_block **ret,
			  struct err *err);
/* The block that holds `seq`, hashed but not checked against any signature. */
MUST_USE bool store_block_hashed(struct store *store, uint64_t seq, const struct stored_block **ret,
				 struct err *err);
/* The block that holds `seq`, with no hash or salt filled in and nothing checked. */
MUST_USE bool store_block_unchecked(struct store *store, uint64_t seq,
				    const struct stored_block **ret, struct err *err);
/* One record, until the next call on the store. ERR_DAMAGED unless a signature vouches for it. */
MUST_USE bool store_record(struct store *store, uint64_t seq, const struct record **ret,
			   struct err *err);
/* Where the block after the one that holds `seq` starts, even if that one is damaged. */
MUST_USE bool store_next_block(struct store *store, uint64_t seq, uint64_t *ret, struct err *err);
void store_forget_blocks(struct store *store);

/* Fill in the hash of a node from its row alone, unchecked. */
MUST_USE bool store_find_node(struct store *store, struct node *node, bool *ret_found,
			      struct err *err);
/* The tree's hashes, for making proofs. They are not checked: check the proof. */
struct tree_source store_tree(struct store *store);
/* Whether the tree under the head starts with the one that `checkpoint` describes. */
bool store_extends(struct store *store, const struct checkpoint *checkpoint);
