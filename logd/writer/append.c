/* Adding records to the open block. */
#include <sodium.h>

#include "logd/upkeep/holds.h"
#include "logd/writer/writer_internal.h"
#include "schema/proof/authority.h"
#include "schema/proof/fields.h"

bool writer_push(struct writer *writer, struct record *record, struct err *err)
{
	struct block *open = &writer->open;

	assert(writer->state == WRITER_IN_TURN);
	if (record->payload.len > RECORD_PAYLOAD_MAX)
		return err_set(err, ERR_INPUT, "a record of %zu bytes is over the limit of %zu MiB",
			       record->payload.len, RECORD_PAYLOAD_MAX / MIB);
	/* A revocation joins the open block however full, since nobody here can close that. */
	if (record->kind != RECORD_KEY_REVOKED &&
	    (open->records.len >= BLOCK_TARGET_RECORDS ||
	     open->body.len + record->payload.len > BLOCK_TARGET_BYTES) &&
	    !seal_start(writer, err))
		return false;
	if (!open->records.len) {
		/* All the room at once, so that payloads never move. */
		buf_reserve(&open->body, MAX(record->payload.len, BLOCK_ROOM));
		randombytes_buf(open->seed, SEED_SIZE);
		open->seeded = true;
	}
	record->seq = writer_size(writer);
	record->time = MAX(writer->time, 0);
	block_keep(open, record);
	/* The tail is read whole by everyone, so nothing huge stays in it. */
	return open->body.len <= BLOCK_TARGET_BYTES || seal_start(writer, err);
}

void writer_hash(struct writer *writer)
{
	struct block *open = &writer->open;

	seal_await_hashes(writer);
	if (writer->open_span.end == block_end(open))
		return;
	if (writer->open_span.end == open->first)
		open->prev = writer->last_hash;
	block_hash(open, &writer->open_span);
	writer->last_hash = open->records.items[open->records.len - 1].hash;
}

bool writer_append(struct writer *writer, struct record *record, struct err *err)
{
	struct cached_session *entry = session_cache_by_id(&writer->cache, record->session);
	struct session_end end = {0};

	if (record->session && !session_load_end(writer, record->session, &end, err))
		return false;
	record->index = end.records;
	if (entry) {
		entry->records++;
		entry->last_seq = writer_size(writer);
		entry->only_read = false;
	}
	bool index_needs_it = record->kind == RECORD_SENDER ||
			      record->kind == RECORD_SENDER_REVOKED ||
			      !record_kind_erasable(record->kind);

	return writer_push(writer, record, err) && (!index_needs_it || writer_seal(writer, err));
}

bool writer_check_session(struct writer *writer, uint64_t id, struct err *err)
{
	struct session_end end;

	return session_load_end(writer, id, &end, err) &&
	       (!end.erased ||
		err_set(err, ERR_INPUT, "the session was erased, and takes no more notes"));
}

bool writer_append_copy(struct writer *writer, struct record *record, struct err *err)
{
	int64_t now = writer->time;

	writer->time = record->time;
	writer->stale = true; /* the session cache lacks it */
	bool ok = writer_push(writer, record, err);

	writer->time = now;
	return ok;
}

bool writer_check_authority(const struct writer *writer, const struct signer *authority,
			    struct err *err)
{
	const struct vkey *expected = &writer->store->genesis.authority;

	return vkey_equal(signer_vkey(authority), expected) ||
	       err_set(err, ERR_INPUT, "that is not this log's authority key, which is %s",
		       vkey_label(expected).text);
}

bool writer_append_order(struct writer *writer, uint8_t kind, struct buf *payload,
			 const struct signer *authority, struct err *err)
{
	const struct store *store = writer->store;

	writer_hash(writer);
	struct record record = {
		.kind = kind, .seq = writer_size(writer), .prev = writer->last_hash};

	if (!writer_check_authority(writer, authority, err))
		return false;
	if (kind == RECORD_HOLD && hold_has_scope(buf_slice(payload)) &&
	    !db_exec(&writer->store->db, "PRAGMA main.user_version = 2", err))
		return false;
	authority_sign(payload, &record, store->trust.genesis, authority);
	record.payload = buf_slice(payload);
	return writer_append(writer, &record, err);
}

bool writer_add_sender(struct writer *writer, struct sender *sender, const char *by,
		       struct err *err)
{
	struct buf payload = {0};

	sender_format(sender, &payload);
	if (by)
		fields_put(&payload, "by", slice_str(by));
	struct record record = {.kind = RECORD_SENDER, .payload = buf_slice(&payload)};
	bool ok = writer_append(writer, &record, err);

	sender->id = record.seq;
	buf_free(&payload);
	return ok;
}

bool writer_local_sender(struct writer *writer, struct sender *sender, struct err *err)
{
	struct arena arena = {0};
	struct sender known;
	bool ok = sender_find_local(&writer->store->db, sender, &arena, &known, err);

	sender->id = known.id;
	arena_free(&arena);
	return ok && (known.id || writer_add_sender(writer, sender, NULL, err));
}

bool writer_commit_record(struct writer *writer, struct record *record, struct err *err)
{
	bool ok = writer_begin(writer, err) && writer_append(writer, record, err) &&
		  writer_commit(writer, err);

	writer_abort(writer);
	return ok;
}

bool order_append(struct writer *writer, uint8_t kind, struct buf *fields,
		  const struct order_issuer *issuer, struct err *err)
{
	fields_put(fields, "reason", issuer->reason);
	fields_put(fields, "by", issuer->by);
	return writer_append_order(writer, kind, fields, issuer->authority, err);
}
