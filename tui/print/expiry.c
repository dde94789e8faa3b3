/* Printing what has expired or would expire. */
#include "tui/print/expiry.h"

#include "schema/base/timestamp.h"
#include "schema/codec/json_write.h"

#define SESSIONS_SHOWN 40

static void add_sessions(const struct expiry *expiry, enum fate fate, const char *heading,
			 struct buf *out)
{
	size_t count = 0;

	for (size_t i = 0; i < expiry->sessions.len; i++) {
		const struct overdue_session *session = &expiry->sessions.items[i];

		if (session->fate != fate || count++ >= SESSIONS_SHOWN)
			continue;
		if (count == 1)
			buf_add_str(out, heading);
		buf_printf(out, "  @%" PRIu64 "%s", session->id, session->name.len ? " " : "");
		text_clip(out, session->name, 60);
		buf_printf(out, ": %s", text_amount(session->records, "record").text);
		if (fate == FATE_HELD)
			buf_printf(out, ", under hold %" PRIu64, session->hold);
		if (fate == FATE_WAITS)
			buf_printf(out, ", last received %s",
				   time_local(session->last, "%Y-%m-%d").text);
		buf_add_byte(out, '\n');
	}
	if (count > SESSIONS_SHOWN)
		buf_printf(out, "  and %zu more sessions\n", count - SESSIONS_SHOWN);
}

void expiry_add_text(const struct expiry *expiry, const char *verb, struct buf *out)
{
	uint64_t count = ranges_count(&expiry->records);

	buf_printf(out, "%s %s\n", text_amount(count, "record").text, verb);
	add_sessions(expiry, FATE_EXPIRES, "", out);
	if (expiry->own_records)
		buf_printf(out, "  %s of the log's own records of imports, exports and refusals\n",
			   text_count(expiry->own_records).text);
	add_sessions(expiry, FATE_HELD, "Old enough, but spared:\n", out);
	add_sessions(expiry, FATE_WAITS, "Old enough by the clock alone, so waiting:\n", out);
}

static void put_sessions(const struct expiry *expiry, enum fate fate, const char *key,
			 struct buf *out)
{
	json_put_key(out, key);
	buf_add_byte(out, '[');
	for (size_t i = 0; i < expiry->sessions.len; i++) {
		const struct overdue_session *session = &expiry->sessions.items[i];

		if (session->fate != fate)
			continue;
		json_add_comma(out);
		buf_add_byte(out, '{');
		json_put_count(out, "id", session->id);
		if (session->name.ptr) {
			json_put_string(out, "session", session->name);
			json_put_string(out, "sandbox", session->sandbox);
		}
		json_put_count(out, "records", session->records);
		if (fate == FATE_HELD)
			json_put_count(out, "hold", session->hold);
		buf_add_byte(out, '}');
	}
	buf_add_byte(out, ']');
}

void expiry_put_members(const struct expiry *expiry, const char *key, struct buf *out)
{
	json_put_count(out, key, ranges_count(&expiry->records));
	put_sessions(expiry, FATE_EXPIRES, "sessions", out);
	put_sessions(expiry, FATE_HELD, "spared", out);
	put_sessions(expiry, FATE_WAITS, "waiting", out);
}
