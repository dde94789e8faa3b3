/*
 * What others have signed about the log's checkpoints. These rows lie outside the chain, so anyone
 * with the file can remove them: each is worth what its own signatures say, and no more.
 */
#pragma once

#include "logd/store/store.h"
#include "schema/proof/tlog_policy.h"

/* Name: the witness's NAME+ID. Body: a signed checkpoint with that witness's line added. */
#define ATTESTATION_COSIGNATURE "cosignature"
/* Name: the token's SHA-256 in hex. Body: the fields "checkpoint" and "token" (DER). */
#define ATTESTATION_TIMESTAMP "rfc3161"

/* The witnesses that the log submits to. Whoever can change the log can change this too. */
#define OWN_POLICY_FILE "witnesses.policy"

/* DIR/witnesses.policy. The caller frees it. */
static inline char *attestations_own_policy(const char *dir)
{
	return mem_printf("%s/" OWN_POLICY_FILE, dir);
}

/*
 * Replace `out` with a checkpoint of at least `size` records: the earliest of those that the most
 * witnesses have cosigned, with all their lines, or the head if there is none. Needs a snapshot.
 */
MUST_USE bool attestations_best_checkpoint(struct store *store, uint64_t size, struct buf *out,
					   struct err *err);
/*
 * What can date the first `size` records, or else as many of them as any can. Each replaces `out`,
 * which stays empty if there is none: with a cosigned checkpoint, or with a timestamp's body.
 */
MUST_USE bool attestations_nearest_cosigned(struct store *store, uint64_t size, struct buf *out,
					    struct err *err);
MUST_USE bool attestations_nearest_timestamp(struct store *store, uint64_t size, struct buf *out,
					     struct err *err);
