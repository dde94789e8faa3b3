#include "tui/cli/past_exports.h"

#include "schema/base/timestamp.h"
#include "schema/codec/json_write.h"
#include "schema/proof/fields.h"
#include "tui/cli/reading.h"

/* A bundle's digest stops at its manifest, so it is not that of the file. */
static bool file_hash(const struct record *record, struct arena *arena, struct hash_text *ret)
{
	struct hash digest;

	if (slice_is(fields_get(record->payload, "format", arena), "bundle") ||
	    !fields_get_hash(record->payload, "digest", &digest))
		return false;
	*ret = hash_hex(digest);
	return true;
}

static void add_json(struct reader *reader, const struct call *call, const struct record *record,
		     struct arena *arena)
{
	static const char *const names[] = {"format", "by", "query"};
	struct buf *out = &reader->out;
	struct hash_text hash;
	uint64_t records = 0;

	buf_add_byte(out, '{');
	json_put_count(out, "record", record->seq);
	json_put_time(out, "time", record->time);
	json_put_bool(out, "erased", record->erased);
	for (size_t i = 0; !record->erased && i < COUNT_OF(names); i++)
		json_put_string(out, names[i], fields_get(record->payload, names[i], arena));
	if (fields_get_count(record->payload, "records", &records))
		json_put_count(out, "records", records);
	if (file_hash(record, arena, &hash))
		json_put_string(out, "sha256", slice_str(hash.text));
	reader_put_log(reader, call);
	buf_add_str(out, "}\n");
}

static void add_line(struct buf *out, const struct record *record, struct arena *arena)
{
	struct slice query = fields_get(record->payload, "query", arena);
	struct hash_text hash;

	buf_printf(out, "%-8" PRIu64 " %s  ", record->seq,
		   time_local(record->time, "%Y-%m-%d %H:%M %Z").text);
	if (record->erased) {
		buf_add_str(out, "(erased)\n");
		return;
	}
	text_escape(out, fields_get(record->payload, "format", arena));
	buf_add_str(out, " of ");
	text_escape(out, query.len ? query : SLICE("everything"));
	buf_add_str(out, ", by ");
	text_escape(out, fields_get(record->payload, "by", arena));
	if (file_hash(record, arena, &hash))
		buf_printf(out, "\n%-8s sha256 %s", "", hash.text);
	buf_add_byte(out, '\n');
}

static bool list_log(struct reader *reader, const struct call *call, uint64_t *count,
		     struct err *err)
{
	const struct record *record = NULL;
	struct arena arena = {0};
	uint64_t seq = 0;
	bool ok = true;

	if (!catalog_begin(reader->catalog, err))
		return false;
	while ((ok = catalog_next_mark(reader->catalog, RECORD_EXPORT, seq, &seq, err)) && seq &&
	       (ok = store_record(reader->catalog->store, seq, &record, err))) {
		if (call_flag(call, "json"))
			add_json(reader, call, record, &arena);
		else
			add_line(&reader->out, record, &arena);
		arena_reset(&arena);
		++*count;
	}
	catalog_end(reader->catalog);
	arena_free(&arena);
	return ok;
}

enum status past_exports_list(const struct call *call)
{
	struct reader reader = {0};
	uint64_t count = 0;
	struct err err;
	bool ok = call->given.len == 1 + (size_t)call_flag(call, "json") +
					     (call_flag(call, "log") ? call->logs.len : 0) ||
		  err_set(&err, ERR_USAGE, "--list goes only with --json and --log");

	while (ok && (ok = reader_next_log(&reader, call, &err)) && reader.catalog)
		ok = list_log(&reader, call, &count, &err);
	if (ok && !count)
		say("no export is on record");
	return reader_finish(&reader, ok, &err);
}
