/* Adding records to the open block. */
#include <sodium.h>

#include "logd/writer/keys.h"
#include "logd/writer/writer_internal.h"
#include "schema/proof/authority.h"
#include "schema/proof/fields.h"

void writer_keep(struct writer *writer, const struct record *record)
{
	struct block *open = &writer->open;
	struct record *kept = LIST_PUSH(&open->records);

	*kept = *record;
	kept->payload.ptr = open->body.ptr + open->body.len;
	buf_add(&open->body, record->payload);
}

bool writer_push(struct writer *writer, struct record *record, struct err *err)
{
	struct block *open = &writer->open;

	if (record->payload.len > RECORD_PAYLOAD_MAX)
		return err_set(err, ERR_INPUT, "a record of %zu bytes is over the limit of %zu MiB",
			       record->payload.len, RECORD_PAYLOAD_MAX / MIB);
	if ((open->records.len >= BLOCK_TARGET_RECORDS ||
	     open->body.len + record->payload.len > BLOCK_TARGET_BYTES) &&
	    !seal_start(writer, err))
		return false;
	if (!open->records.len) {
		/* All the room at once, so that payloads never move. */
		buf_reserve(&open->body, MAX(record->payload.len, BLOCK_TARGET_BYTES));
		randombytes_buf(open->seed, SEED_SIZE);
		open->seeded = true;
		open->prev = writer->last_hash;
	}
	record->seq = writer_size(writer);
	record->time = MAX(writer->time, 0);
	record_derive_salt(record, open->seed);
	record_commit(record);
	record_link(record, writer->last_hash);
	writer->last_hash = record->hash;
	span_add_leaf(&writer->open_span, record->hash);
	writer_keep(writer, record);
	/* The tail is read whole by everyone, so nothing huge stays in it. */
	return open->body.len <= BLOCK_TARGET_BYTES || seal_start(writer, err);
}

bool writer_append(struct writer *writer, struct record *record, struct err *err)
{
	struct member *member = NULL;

	if (record->session) {
		if (!arrivals_session(writer, record->session, &member, err))
			return false;
		record->index = member->records++;
		member->last_seq = writer_size(writer);
	}
	bool index_needs_it = record->kind == RECORD_SENDER ||
			      record->kind == RECORD_SENDER_REVOKED ||
			      !record_kind_erasable(record->kind);

	return writer_push(writer, record, err) && (!index_needs_it || writer_seal(writer, err));
}

bool writer_append_order(struct writer *writer, uint8_t kind, struct buf *payload,
			 const struct signer *authority, struct err *err)
{
	const struct store *store = writer->store;
	struct record record = {
		.kind = kind, .seq = writer_size(writer), .prev = writer->last_hash};

	if (!vkey_equal(signer_vkey(authority), &store->genesis.authority))
		return err_set(err, ERR_INPUT, "that is not this log's authority key, which is %s",
			       vkey_label(&store->genesis.authority).text);
	authority_sign(payload, &record, store->trust.genesis, authority);
	record.payload = buf_slice(payload);
	return writer_append(writer, &record, err);
}

bool writer_add_sender(struct writer *writer, struct sender *sender, struct err *err)
{
	struct buf payload = {0};

	sender_format(sender, &payload);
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
	return ok && (known.id || writer_add_sender(writer, sender, err));
}

/* A crash before the commit leaves the old key in force; after it, the next writer finishes. */
bool writer_rotate(struct writer *writer, struct err *err)
{
	const char *dir = writer->store->dir;
	struct signer *next = keys_generate(writer->store->trust.identity.name, "epoch");
	struct buf payload = {0};

	fields_put_vkey(&payload, "epoch", signer_vkey(next));
	struct record record = {.kind = RECORD_HANDOVER, .payload = buf_slice(&payload)};
	bool ok = keys_save(dir, KEYS_NEXT_EPOCH, next, err) &&
		  writer_append(writer, &record, err) && writer_commit_keeping_turn(writer, err);

	if (ok) {
		signer_free(writer->epoch);
		writer->epoch = NULL;
		writer->epoch_seq = record.seq;
		writer->epoch_start = record.time;
		ok = keys_load_epoch(dir, signer_vkey(next), &writer->epoch, err);
	}
	if (ok)
		writer_end_turn(writer);
	else
		writer_abort(writer);
	signer_free(next);
	buf_free(&payload);
	return ok;
}

int64_t writer_epoch_start(const struct writer *writer)
{
	return writer->epoch_start;
}
