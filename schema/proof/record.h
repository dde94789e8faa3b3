/* One entry of the log, and the hashes that bind it. docs/format.md is the specification. */
#pragma once

#include "schema/base/buf.h"
#include "schema/proof/hash.h"

#define LOG_FORMAT 1
/* The database's version once a hold has a scope, which release 1.0 would pass over. */
#define LOG_FORMAT_SCOPED_HOLDS 2
#define RECORD_PAYLOAD_MAX (128 * MIB)
#define SESSION_NAME_MAX 1024
#define RECORD_HEADER_SIZE ((size_t)84)
#define SALT_SIZE ((size_t)16)
#define SEED_SIZE ((size_t)32)

/* Only RECORD_EVENT holds a sender's bytes. The rest are the log's own, in the form of fields.h. */
enum record_kind {
	RECORD_GENESIS = 0,
	RECORD_EVENT = 1,
	RECORD_SESSION = 2,
	RECORD_SENDER = 3,
	RECORD_SENDER_REVOKED = 4,
	RECORD_SOURCE = 5,
	RECORD_IMPORT = 6,
	RECORD_REFUSAL = 7,
	RECORD_START = 8,
	RECORD_STOP = 9,
	RECORD_UNCLEAN_STOP = 10,
	RECORD_HEARTBEAT = 11,
	RECORD_NOTE = 12,
	RECORD_EXPORT = 13,
	RECORD_LOST = 14,   /* stands for one that a salvage could not copy */
	RECORD_QUOTED = 15, /* a salvaged log's handover or order */
	RECORD_PROXY_START = 16,
	RECORD_PROXY_STOP = 17,
	RECORD_REVIEW = 19,	 /* a model's verdict on a part of its session */
	RECORD_SUBJECT = 20,	 /* the identifiers of a person who is under a hold */
	RECORD_CERTIFICATE = 21, /* of an erasure */
	RECORD_ACCESS = 24,	 /* someone unmasked the log, or copied from it */
	RECORD_SETTINGS = 25,	 /* other rules, policy or prices were used than before */
	RECORD_QUIET = 28,	 /* an expected sender has gone quiet, or is back */
	RECORD_KEY_REFUSED = 29, /* a failed attempt at the authority key */
	/* From here on a payload can never be erased. */
	RECORD_HANDOVER = 32,
	RECORD_KEY_REVOKED = 33,
	RECORD_ERASE = 34,
	RECORD_ERASE_DONE = 35,
	RECORD_HOLD = 36,
	RECORD_RELEASE = 37,
	RECORD_RETENTION = 38,
	RECORD_EXPIRE = 39,
};

enum record_flag {
	RECORD_MASKED = 1 << 0,	       /* secrets were replaced before hashing */
	RECORD_WEAK_IDENTITY = 1 << 1, /* the sender was not authenticated */
	RECORD_SPOOLED = 1 << 2,       /* it waited on the sender's disk */
	/* How a sensor's event came to its session. */
	RECORD_BY_PROCESS = 1 << 3,
	RECORD_BY_TIME = 1 << 4,
	RECORD_DOUBTFUL = 1 << 5,
};

struct record {
	uint8_t kind;
	uint8_t flags;
	uint16_t format; /* which adapter reads the payload */
	uint64_t seq;
	int64_t time;	  /* when the log received it */
	uint64_t sender;  /* the seq of a sender record, or 0 for the log itself */
	uint64_t session; /* the seq of the record that opened the session, or 0 */
	uint64_t index;	  /* its place in that session, from 0 */
	uint64_t source;  /* the seq of the record that names the imported file, or 0 */
	uint64_t line;	  /* its place in that file, from 1, or 0 */

	struct slice payload;
	uint8_t salt[SALT_SIZE];
	bool erased; /* payload and salt are gone, and `commitment` is all that is left */

	struct hash commitment, prev, hash;
};

const char *record_kind_name(uint8_t kind);
bool record_kind_erasable(uint8_t kind);
/* Whether it is about its session, and no part of the run. */
static inline bool record_kind_is_note(uint8_t kind)
{
	return kind == RECORD_NOTE || kind == RECORD_REVIEW;
}
/* Whether a record of this kind may expire though it is in no session. */
bool record_kind_expires_alone(uint8_t kind);

void record_derive_salt(struct record *record, const uint8_t seed[static SEED_SIZE]);
/* Fill in `commitment`, unless the record is erased, and `hash`. Needs `prev`. */
void record_hash(struct record *record);

/* The steps of record_hash, for those who show or check them one by one. */
struct hash record_commitment(const struct record *record, struct slice payload);
void record_header(const struct record *record, uint8_t out[static RECORD_HEADER_SIZE]);
struct hash record_inner(const struct record *record);
struct hash record_leaf_hash(uint64_t session, struct hash inner);

/* What evidence tells of its record besides the header. Proof files hold these numbers. */
enum disclosure {
	DISCLOSE_COMMITMENT = 0, /* nothing that would confirm a guess at the payload */
	DISCLOSE_SALT = 1,	 /* enough for whoever has the payload to match it: a receipt */
	DISCLOSE_PAYLOAD = 2,
};

/* The session and the header, as bundles and proof files hold them. */
void record_add_header(struct buf *out, const struct record *record);
bool record_take_header(struct slice *in, struct record *ret);
/* Read all of `in` as what is disclosed, and hash the record. Without a payload it is `erased`. */
bool record_read_content(struct slice in, enum disclosure disclosure, struct record *record);
