/* Adding, finding and revoking senders. */
#include "logd/collector/enrol.h"

#include <sodium.h>

#include "schema/base/encoding.h"
#include "schema/proof/fields.h"

#define NAME_LENGTH_MAX 100
#define TOKEN_BYTES 24

/* The senders of the commands that write by themselves. */
static const char *const reserved[] = {"import", "record",    "proxy",	  "mcp",  "rerun",
				       "note",	 "collector", "tracewax", "watch"};

static bool is_peer(struct slice name)
{
	return slice_starts(name, SLICE(ENROL_UID)) || slice_starts(name, SLICE(ENROL_SYSLOG));
}

static bool is_forwarded(struct slice name)
{
	return slice_has(name, FORWARDER_MARK);
}

const char *enrol_identity(const struct sender *sender)
{
	if (sender->has_token)
		return "token";
	if (is_forwarded(sender->name))
		return "forwarder";
	if (slice_starts(sender->name, SLICE(ENROL_UID)))
		return "uid";
	return is_peer(sender->name) ? "address" : "built-in";
}

static bool check_word(struct slice word, const char *what, bool colons, struct err *err)
{
	bool plain = word.len && word.len <= NAME_LENGTH_MAX;

	for (size_t i = 0; plain && i < word.len; i++) {
		uint8_t byte = word.ptr[i];

		plain = (byte >= '0' && byte <= '9') ||
			((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
			(i &&
			 (byte == '.' || byte == '_' || byte == '-' || (colons && byte == ':')));
	}
	return plain ||
	       err_set(err, ERR_USAGE,
		       "\"%.*s\" cannot be %s: that starts with a letter or digit, may also "
		       "hold . _ and -, and has at most %d characters",
		       SLICE_FMT(word), what, NAME_LENGTH_MAX);
}

bool enrol_check(const struct sender *sender, struct err *err)
{
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		if (slice_is(sender->name, reserved[i]))
			return err_set(
				err, ERR_USAGE,
				"\"%s\" is the name of what tracewax itself writes; choose another",
				reserved[i]);
	if (sender->user.len > NAME_LENGTH_MAX)
		return err_set(err, ERR_USAGE, "a user's name has at most %d bytes",
			       NAME_LENGTH_MAX);
	return check_word(sender->name, "a sender's name", is_peer(sender->name), err) &&
	       check_word(sender->sandbox, "a sandbox's name", true, err) &&
	       (!sender->env.len || check_word(sender->env, "an environment", false, err));
}

/* `sql` gives an id, by its one parameter. */
static bool find_by(struct db *db, const char *sql, struct slice value, struct arena *arena,
		    struct sender *ret, struct err *err)
{
	struct query query = db_query(db, sql);

	query_blob(&query, value);
	uint64_t id = query_row(&query) ? column_int(&query, 0) : 0;

	return query_finish(&query, err) && sender_get(db, id, arena, ret, err);
}

bool enrol_find_latest(struct db *db, struct slice name, struct arena *arena, struct sender *ret,
		       struct err *err)
{
	return find_by(db, "SELECT max(id) FROM senders WHERE name = ?", name, arena, ret, err);
}

bool enrol_find_token(struct db *db, struct hash token, struct arena *arena, struct sender *ret,
		      struct err *err)
{
	return find_by(db, "SELECT max(id) FROM senders WHERE token = ?", hash_slice(&token), arena,
		       ret, err);
}

static bool is_shared(struct db *db, const struct sender *sender, bool *ret, struct err *err)
{
	struct query query = db_query(db, "SELECT 1 FROM senders WHERE sandbox = ? AND name != ?");

	query_blob(&query, sender->sandbox);
	query_blob(&query, sender->name);
	*ret = query_row(&query);
	return query_finish(&query, err);
}

static void make_token(struct sender *sender, struct buf *token)
{
	uint8_t random[TOKEN_BYTES];
	size_t start = token->len;

	randombytes_buf(random, sizeof(random));
	buf_reserve(token, 4 * sizeof(random));
	buf_add_str(token, ENROL_TOKEN_PREFIX);
	hex_add(token, slice_of(random, sizeof(random)));
	sodium_memzero(random, sizeof(random));
	sender->has_token = true;
	sender->token = hash_of(slice_from(buf_slice(token), start));
}

static bool finish(struct writer *writer, bool ok, struct err *err)
{
	if (!ok)
		writer_abort(writer);
	return ok && writer_commit(writer, err);
}

bool enrol_add(struct writer *writer, struct sender *sender, const char *by, struct buf *token,
	       bool *ret_shared, struct err *err)
{
	struct db *db = &writer_store(writer)->db;
	struct arena arena = {0};
	struct sender old;

	if (!is_peer(sender->name))
		make_token(sender, token);
	bool ok = writer_begin(writer, err) &&
		  sender_by_name(db, sender->name, &arena, &old, err) &&
		  (!old.id || err_set(err, ERR_USAGE,
				      "there is a sender \"%.*s\" already; to replace it, run "
				      "`tracewax sender revoke` first",
				      SLICE_FMT(sender->name))) &&
		  is_shared(db, sender, ret_shared, err) &&
		  writer_add_sender(writer, sender, by, err);

	arena_free(&arena);
	return finish(writer, ok, err);
}

bool enrol_revoke(struct writer *writer, struct slice name, const char *by, struct err *err)
{
	struct arena arena = {0};
	struct buf payload = {0};
	struct sender sender = {0};
	bool ok = writer_begin(writer, err) &&
		  sender_by_name(&writer_store(writer)->db, name, &arena, &sender, err);

	if (ok && !sender.id)
		ok = err_set(
			err, ERR_USAGE,
			"there is no active sender \"%.*s\"; `tracewax sender list` shows them",
			SLICE_FMT(name));
	if (ok && is_forwarded(name))
		ok = err_set(err, ERR_USAGE, "\"%.*s\" comes through a forwarder; revoke it there",
			     SLICE_FMT(name));
	if (ok && !sender.has_token && !is_peer(name))
		ok = err_set(
			err, ERR_USAGE,
			"\"%.*s\" is a command that writes with the log's own keys, and cannot "
			"be revoked",
			SLICE_FMT(name));
	/* The collector's own user may be a sender in two sandboxes. */
	for (uint64_t last = 0; ok && sender.id && sender.id != last;) {
		payload.len = 0;
		fields_put_count(&payload, "sender", last = sender.id);
		fields_put(&payload, "by", slice_str(by));
		struct record record = {.kind = RECORD_SENDER_REVOKED,
					.payload = buf_slice(&payload)};

		ok = writer_append(writer, &record, err) &&
		     sender_by_name(&writer_store(writer)->db, name, &arena, &sender, err);
	}
	buf_free(&payload);
	arena_free(&arena);
	return finish(writer, ok, err);
}
