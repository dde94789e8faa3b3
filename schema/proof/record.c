#include "schema/proof/record.h"

#include "schema/base/encoding.h"

/* The erasable kinds from here up are kept for later records that expire as imports do. */
#define FIRST_RESERVED_TO_EXPIRE 24

const char *record_kind_name(uint8_t kind)
{
	static const char *const names[] = {
		[RECORD_GENESIS] = "genesis",
		[RECORD_EVENT] = "event",
		[RECORD_SESSION] = "session",
		[RECORD_SENDER] = "sender",
		[RECORD_SENDER_REVOKED] = "sender_revoked",
		[RECORD_SOURCE] = "source",
		[RECORD_IMPORT] = "import",
		[RECORD_REFUSAL] = "refusal",
		[RECORD_START] = "start",
		[RECORD_STOP] = "stop",
		[RECORD_UNCLEAN_STOP] = "unclean_stop",
		[RECORD_HEARTBEAT] = "heartbeat",
		[RECORD_NOTE] = "note",
		[RECORD_EXPORT] = "export",
		[RECORD_LOST] = "lost",
		[RECORD_QUOTED] = "quoted",
		[RECORD_PROXY_START] = "proxy_start",
		[RECORD_PROXY_STOP] = "proxy_stop",
		[RECORD_REVIEW] = "review",
		[RECORD_SUBJECT] = "subject",
		[RECORD_CERTIFICATE] = "certificate",
		[RECORD_ACCESS] = "access",
		[RECORD_SETTINGS] = "settings",
		[RECORD_QUIET] = "quiet",
		[RECORD_KEY_REFUSED] = "key_refused",
		[RECORD_HANDOVER] = "handover",
		[RECORD_KEY_REVOKED] = "key_revoked",
		[RECORD_ERASE] = "erase",
		[RECORD_ERASE_DONE] = "erase_done",
		[RECORD_HOLD] = "hold",
		[RECORD_RELEASE] = "release",
		[RECORD_RETENTION] = "retention",
		[RECORD_EXPIRE] = "expire",
	};

	return kind < COUNT_OF(names) && names[kind] ? names[kind] : "unknown";
}

bool record_kind_erasable(uint8_t kind)
{
	return kind != RECORD_GENESIS && kind < RECORD_HANDOVER;
}

bool record_kind_expires_alone(uint8_t kind)
{
	return kind == RECORD_SOURCE || kind == RECORD_IMPORT || kind == RECORD_REFUSAL ||
	       kind == RECORD_EXPORT ||
	       (kind >= FIRST_RESERVED_TO_EXPIRE && record_kind_erasable(kind));
}

void record_derive_salt(struct record *record, const uint8_t seed[static SEED_SIZE])
{
	uint8_t seq[8];

	big_endian_put(seq, record->seq, sizeof(seq));
	struct hash hash =
		hash_in(HASH_SALT, slice_of(seed, SEED_SIZE), slice_of(seq, sizeof(seq)));

	memcpy(record->salt, hash.bytes, SALT_SIZE);
}

void record_header(const struct record *record, uint8_t out[static RECORD_HEADER_SIZE])
{
	uint8_t *at = out;

	*at++ = record->kind;
	*at++ = record->flags;
	at = big_endian_put(at, record->format, 2);
	at = big_endian_put(at, record->seq, 8);
	at = big_endian_put(at, (uint64_t)record->time, 8);
	at = big_endian_put(at, record->sender, 8);
	at = big_endian_put(at, record->index, 8);
	at = big_endian_put(at, record->source, 8);
	at = big_endian_put(at, record->line, 8);
	memcpy(at, record->prev.bytes, HASH_SIZE);
}

struct hash record_inner(const struct record *record)
{
	uint8_t header[RECORD_HEADER_SIZE];

	record_header(record, header);
	return hash_in(HASH_INNER, slice_of(header, sizeof(header)),
		       hash_slice(&record->commitment));
}

struct hash record_leaf_hash(uint64_t session, struct hash inner)
{
	uint8_t start[1 + sizeof(session)] = {LOG_FORMAT};

	big_endian_put(start + 1, session, sizeof(session));
	return hash_in(HASH_LEAF, slice_of(start, sizeof(start)), hash_slice(&inner));
}

struct hash record_commitment(const struct record *record, struct slice payload)
{
	return hash_in(HASH_COMMITMENT, slice_of(record->salt, SALT_SIZE), payload);
}

void record_hash(struct record *record)
{
	if (!record->erased)
		record->commitment = record_commitment(record, record->payload);
	record->hash = record_leaf_hash(record->session, record_inner(record));
}

bool record_take_header(struct slice *in, struct record *ret)
{
	*ret = (struct record){.session = big_endian_take(in, 8)};
	ret->kind = (uint8_t)big_endian_take(in, 1);
	ret->flags = (uint8_t)big_endian_take(in, 1);
	ret->format = (uint16_t)big_endian_take(in, 2);
	ret->seq = big_endian_take(in, 8);
	ret->time = (int64_t)big_endian_take(in, 8);
	ret->sender = big_endian_take(in, 8);
	ret->index = big_endian_take(in, 8);
	ret->source = big_endian_take(in, 8);
	ret->line = big_endian_take(in, 8);
	return slice_take_copy(in, &ret->prev, HASH_SIZE) && ret->time >= 0;
}

bool record_read_content(struct slice in, enum disclosure disclosure, struct record *record)
{
	record->erased = disclosure != DISCLOSE_PAYLOAD;
	if ((disclosure != DISCLOSE_COMMITMENT && !slice_take_copy(&in, record->salt, SALT_SIZE)) ||
	    (record->erased && !slice_copy(in, &record->commitment, HASH_SIZE)))
		return false;
	record->payload = record->erased ? (struct slice){0} : in;
	record_hash(record);
	return true;
}
