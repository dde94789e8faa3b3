#include "logd/index/senders.h"

#include "schema/proof/fields.h"

struct sender sender_copy(const struct sender *sender, struct arena *arena)
{
	struct sender copy = *sender;

	copy.name = arena_copy(arena, sender->name);
	copy.sandbox = arena_copy(arena, sender->sandbox);
	copy.env = arena_copy(arena, sender->env);
	copy.user = arena_copy(arena, sender->user);
	return copy;
}

void sender_format(const struct sender *sender, struct buf *out)
{
	fields_put(out, "name", sender->name);
	fields_put(out, "sandbox", sender->sandbox);
	fields_put(out, "env", sender->env);
	if (sender->user.len)
		fields_put(out, "user", sender->user);
	if (sender->has_token)
		fields_put_hash(out, "token", sender->token);
}

static struct slice never_null(struct slice text)
{
	return text.ptr ? text : SLICE("");
}

struct sender sender_parse(uint64_t seq, int64_t time, struct slice payload, struct arena *arena)
{
	struct sender sender = {.id = seq,
				.name = never_null(fields_get(payload, "name", arena)),
				.sandbox = never_null(fields_get(payload, "sandbox", arena)),
				.env = never_null(fields_get(payload, "env", arena)),
				.user = fields_get(payload, "user", arena),
				.added = time};

	sender.has_token = fields_get_hash(payload, "token", &sender.token);
	return sender;
}

static bool index_added(struct db *db, const struct record *record, struct err *err)
{
	struct query query = db_query(db, "REPLACE INTO senders VALUES (?, ?, ?, ?, ?, ?, 0, ?)");
	struct arena arena = {0};
	const struct sender sender =
		sender_parse(record->seq, record->time, record->payload, &arena);

	query_int(&query, sender.id);
	query_blob(&query, sender.name);
	query_blob(&query, sender.sandbox);
	query_blob(&query, sender.env);
	query_blob(&query, sender.has_token ? hash_slice(&sender.token) : (struct slice){0});
	query_int(&query, (uint64_t)sender.added);
	query_blob(&query, never_null(sender.user));
	bool ok = query_run(&query, err);

	arena_free(&arena);
	return ok;
}

bool senders_index(struct db *db, const struct record *record, struct err *err)
{
	uint64_t id = 0;

	if (record->kind == RECORD_SENDER)
		return index_added(db, record, err);
	if (record->kind != RECORD_SENDER_REVOKED ||
	    !fields_get_count(record->payload, "sender", &id))
		return true;
	struct query query = db_query(db, "UPDATE senders SET revoked = ? WHERE id = ?");

	query_int(&query, record->seq);
	query_int(&query, id);
	return query_run(&query, err);
}

/* Its names last until the next row. */
static struct sender sender_in_row(struct query *query)
{
	struct sender sender = {
		.id = column_int(query, 0),
		.name = column_blob(query, 1),
		.sandbox = column_blob(query, 2),
		.env = column_blob(query, 3),
		.added = (int64_t)(column_int(query, 5) & INT64_MAX),
		.revoked = column_int(query, 6),
		.user = column_blob(query, 7),
	};

	sender.has_token = slice_copy(column_blob(query, 4), &sender.token, HASH_SIZE);
	return sender;
}

static bool row_is(struct query *query, const struct sender *sender)
{
	const struct sender row = sender_in_row(query);

	return row.id == sender->id && row.revoked == sender->revoked &&
	       slice_equal(row.name, sender->name) && slice_equal(row.sandbox, sender->sandbox) &&
	       slice_equal(row.env, sender->env) && slice_equal(row.user, sender->user) &&
	       row.has_token == sender->has_token &&
	       (!row.has_token || hash_equal(row.token, sender->token));
}

bool senders_table_is(struct db *db, const struct sender *senders, size_t count, bool *ret,
		      struct err *err)
{
	struct query query = db_query(db, "SELECT * FROM senders ORDER BY id");

	*ret = true;
	for (size_t i = 0; *ret && i < count; i++)
		*ret = query_row(&query) && row_is(&query, &senders[i]);
	*ret = *ret && !query_row(&query);
	return query_finish(&query, err);
}

static bool take_sender(struct query *query, struct arena *arena, struct sender *sender,
			struct err *err)
{
	*sender = (struct sender){0};
	if (query_row(query)) {
		const struct sender row = sender_in_row(query);

		*sender = sender_copy(&row, arena);
	}
	return query_finish(query, err);
}

bool sender_get(struct db *db, uint64_t id, struct arena *arena, struct sender *ret,
		struct err *err)
{
	struct query query = db_query(db, "SELECT * FROM senders WHERE id = ?");

	query_int(&query, id);
	return take_sender(&query, arena, ret, err);
}

bool sender_by_name(struct db *db, struct slice name, struct arena *arena, struct sender *ret,
		    struct err *err)
{
	struct query query = db_query(
		db,
		"SELECT * FROM senders WHERE name = ? AND NOT revoked ORDER BY id DESC LIMIT 1");

	query_blob(&query, name);
	return take_sender(&query, arena, ret, err);
}

bool sender_by_token(struct db *db, struct hash token, struct arena *arena, struct sender *ret,
		     struct err *err)
{
	struct query query = db_query(
		db,
		"SELECT * FROM senders WHERE token = ? AND NOT revoked ORDER BY id DESC LIMIT 1");

	query_blob(&query, hash_slice(&token));
	return take_sender(&query, arena, ret, err);
}

bool sender_find_local(struct db *db, const struct sender *like, struct arena *arena,
		       struct sender *ret, struct err *err)
{
	struct query query = db_query(db, "SELECT * FROM senders INDEXED BY senders_by_name "
					  "WHERE name = ? AND sandbox = ? AND env = ? AND user = ? "
					  "AND token IS NULL AND NOT revoked");

	query_blob(&query, like->name);
	query_blob(&query, like->sandbox);
	query_blob(&query, never_null(like->env));
	query_blob(&query, never_null(like->user));
	return take_sender(&query, arena, ret, err);
}
