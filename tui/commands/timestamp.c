/* `timestamp`: have the newest checkpoint dated by an RFC 3161 authority. */

#include "schema/base/timestamp.h"
#include "logd/net/http_call.h"
#include "logd/witness/save.h"
#include "replay/verify/anchors.h"
#include "schema/base/file.h"
#include "schema/base/text.h"
#include "schema/codec/json_write.h"
#include "tui/cli/commands.h"
#include "tui/cli/output.h"

#define AUTHORITY_WAIT_SECONDS 30

struct stamping {
	struct buf bytes, reply, token;
	struct checkpoint checkpoint;
	int64_t time;
};

/* The checkpoint that -o left beside a reply, since the log may have grown since. Else the head. */
static bool choose_checkpoint(const struct call *call, struct stamping *stamping, struct err *err)
{
	struct slice name = slice_str(call_value(call, "reply"));
	struct store *store = NULL;

	name.len -= slice_ends(name, SLICE(".tsr")) ? strlen(".tsr") : 0;
	char *path = mem_printf("%.*s.checkpoint", SLICE_FMT(name));
	bool ok = store_open(call->log, &store, err) && store_begin(store, err) &&
		  (!store->head_fault.kind ||
		   err_set(err, ERR_DAMAGED, "%s", store->head_fault.text)) &&
		  store_make_durable(store, err);

	if (ok && name.len && file_exists(path))
		ok = anchors_read_checkpoint_of(store, path, &stamping->bytes, err);
	else if (ok)
		buf_add(&stamping->bytes, buf_slice(&store->head_bytes));
	store_close(store);
	free(path);
	return ok && checkpoint_parse(buf_slice(&stamping->bytes), &stamping->checkpoint, err);
}

static bool save(const char *name, const char *ending, struct slice bytes, struct err *err)
{
	char *path = mem_printf("%s.%s", name, ending);
	bool ok = file_replace(path, bytes, 0644, err);

	free(path);
	return ok;
}

/* An earlier reply proves nothing without the checkpoint beside it, so the name stays taken. */
static bool check_name(const struct call *call, const char *name, struct err *err)
{
	const char *reply = call_value(call, "reply");
	char *earlier = mem_printf("%s.tsr", name);
	char *there = file_absolute(earlier);
	char *given = file_absolute(reply ? reply : ".");
	bool ok = call_flag(call, "force") || !file_exists(earlier) || strcmp(there, given) == 0 ||
		  err_set(err, ERR_USAGE,
			  "%s is a timestamp; choose another name, or replace it with --force",
			  earlier);

	free(earlier);
	free(there);
	free(given);
	return ok;
}

static bool save_files(const char *name, const struct stamping *stamping, struct err *err)
{
	struct buf request = {0};

	stamp_request(stamping->checkpoint.note.text, &request);
	bool ok = save(name, "checkpoint", buf_slice(&stamping->bytes), err) &&
		  save(name, "txt", stamping->checkpoint.note.text, err) &&
		  (stamping->reply.len ? save(name, "tsr", buf_slice(&stamping->reply), err)
				       : save(name, "tsq", buf_slice(&request), err));

	buf_free(&request);
	return ok;
}

static bool ask_authority(const char *url, struct stamping *stamping, struct err *err)
{
	struct http_call http = {.url = mem_printf("%s", url),
				 .type = "application/timestamp-query"};

	stamp_request(stamping->checkpoint.note.text, &http.request);
	http_call_all(&http, 1, STAMP_SIZE_MAX, AUTHORITY_WAIT_SECONDS);
	http_call_explain(&http);
	bool ok = http.status == 200 ||
		  err_set(err, ERR_SYSTEM, "%s gave no timestamp: %s", url, http.failure.text);

	buf_add(&stamping->reply, buf_slice(&http.reply));
	http_call_free(&http);
	return ok;
}

static bool check_reply(const struct call *call, struct stamping *stamping, struct err *err)
{
	const char *certificates = call_value(call, "tsa-certs");
	struct anchors anchors = {0};
	bool ok = stamp_take_token(buf_slice(&stamping->reply), &stamping->token, err) &&
		  (!certificates || stamp_roots_load(certificates, &anchors.stamp_roots, err)) &&
		  stamp_read(buf_slice(&stamping->token), stamping->checkpoint.note.text,
			     anchors.stamp_roots, &stamping->time, err);

	anchors_free(&anchors);
	return ok;
}

static bool keep_token(const struct call *call, const struct stamping *stamping, struct err *err)
{
	struct writer *writer = NULL;
	bool ok = writer_open(call->log, &writer, err) && writer_begin(writer, err) &&
		  save_timestamp(writer, stamping->checkpoint.size, buf_slice(&stamping->bytes),
				 buf_slice(&stamping->token), err) &&
		  writer_commit(writer, err);

	writer_close(writer);
	return ok;
}

static void report(const struct call *call, const struct stamping *stamping)
{
	const char *name = call_value(call, "output");
	bool checked = stamping->time && call_flag(call, "tsa-certs");
	struct buf out = {0};

	if (stamping->time)
		say("kept a timestamp: the first %s records existed by %s%s",
		    text_count(stamping->checkpoint.size).text,
		    time_local(stamping->time, "%Y-%m-%d %H:%M:%S %Z").text,
		    checked ? "" : " (its signature is not checked without --tsa-certs)");
	else
		say("have an authority answer %s.tsq, then run `tracewax timestamp --reply %s.tsr`",
		    name, name);
	if (!call_flag(call, "json"))
		return;
	buf_add_byte(&out, '{');
	json_put_count(&out, "records", stamping->checkpoint.size);
	json_put_time(&out, "time", stamping->time);
	json_put_bool(&out, "signature_checked", checked);
	buf_add_str(&out, "}\n");
	output_finish(&out);
}

static enum status run(struct call *call)
{
	const char *url = call_value(call, "url");
	const char *reply = call_value(call, "reply");
	const char *name = call_value(call, "output");
	struct stamping stamping = {0};
	struct err err;

	if ((url && reply) || (!url && !reply && !name)) {
		say("timestamp takes --url URL, or -o NAME and later --reply NAME.tsr");
		return STATUS_TROUBLE;
	}
	bool ok =
		(!name || check_name(call, name, &err)) && choose_checkpoint(call, &stamping, &err);

	if (url || reply)
		ok = ok &&
		     (url ? ask_authority(url, &stamping, &err)
			  : file_read(reply, STAMP_SIZE_MAX, &stamping.reply, &err)) &&
		     check_reply(call, &stamping, &err) && keep_token(call, &stamping, &err);
	ok = ok && (!name || save_files(name, &stamping, &err));
	if (ok)
		report(call, &stamping);
	buf_free(&stamping.bytes);
	buf_free(&stamping.reply);
	buf_free(&stamping.token);
	return ok ? STATUS_DONE : fail(&err);
}

static const struct option command_options[] = {
	{"url", "URL", .help = "The timestamp authority's address"},
	{"reply", "FILE", .help = "Store the authority's reply to an earlier NAME.tsq"},
	{"tsa-certs", "FILE", .help = "Accept only replies signed under these (PEM)"},
	{"output", "NAME", .help = "Write files that start with NAME", .letter = 'o'},
	{"force", .help = "Replace an earlier timestamp of that NAME"},
	OPTION_JSON,
	{0},
};

const struct command command_timestamp = {
	.name = "timestamp",
	.group = GROUP_PROVE,
	.summary = "Have the newest checkpoint dated by an RFC 3161 authority",
	.usage = "--url URL [-o NAME]\n-o NAME\n--reply NAME.tsr",
	.description =
		"Sends the checkpoint's hash to a timestamp authority and keeps the signed reply\n"
		"in the log. `verify --tsa-certs` then says which records existed by when. This\n"
		"does not reveal a rollback: for that, keep NAME.checkpoint on another machine.\n\n"
		"-o writes NAME.checkpoint, NAME.txt (the stamped text) and NAME.tsr, which\n"
		"`openssl ts -verify` checks. Without --url it writes a request, NAME.tsq.",
	.examples = "tracewax timestamp --url https://tsa.example.com -o monday\n"
		    "tracewax verify --tsa-certs tsa.pem",
	.options = command_options,
	.run = run,
};
