/* A run of consecutive records, and the bytes that store it. */
#pragma once

#include "schema/proof/record.h"
#include "schema/proof/tree.h"

#define BLOCK_RECORDS_MAX ((size_t)1 << 16)
/* Decompressed: the largest record, and room for a full block before it. */
#define BLOCK_BODY_MAX (RECORD_PAYLOAD_MAX + 16 * MIB)

/* Start one as {0}. */
struct block {
	uint64_t first;
	LIST(struct record) records;
	struct buf body; /* what the payloads point into */
	struct hash prev;
	bool seeded; /* salts derive from `seed`; otherwise each is stored */
	uint8_t seed[SEED_SIZE];
};

static inline uint64_t block_end(const struct block *block)
{
	return block->first + block->records.len;
}

/* NULL if the block does not hold it. */
const struct record *block_find(const struct block *block, uint64_t seq);
/* Append a copy of the record. `body` must have room, or earlier payloads would move. */
void block_keep(struct block *block, const struct record *record);
/* Append the stored form of the block's records, from the one at `start` on. */
void block_encode(const struct block *block, size_t start, struct buf *out);
/*
 * Append the `count` records that `stored` holds; they point into it. Checks sizes only: nothing
 * is authentic until it has been hashed and checked against a checkpoint.
 */
MUST_USE bool block_decode(struct block *block, struct slice stored, uint64_t count,
			   struct err *err);
/* Work out the salt and hash of each record after those that `span` covers, and add it there. */
void block_hash(struct block *block, struct span *span);
/* Empty it and keep its memory. */
void block_reset(struct block *block, uint64_t first);
void block_free(struct block *block);
