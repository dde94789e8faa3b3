/* `send`: send events from standard input to a collector. */
#include "schema/base/file.h"
#include "schema/codec/json_write.h"
#include "schema/derive/adapter.h"
#include "schema/proof/tlog_proof.h"
#include "tui/cli/commands.h"
#include "tui/common/client_setup.h"

#define BATCH_LINES 1000
#define NOT_YET_LOGGED " (not yet in a log)"

struct sending {
	struct tracewax *client;
	struct tracewax_request request;
	const char *receipts;					   /* the folder for them */
	uint64_t accepted, duplicates, unparsed, spooled, refused; /* the last two count requests */
	bool forwarded;
};

/* Another receipt of that number may be what shows that the log has been rewritten since. */
static bool save_receipt(const char *dir, uint64_t record, struct slice text, struct err *err)
{
	char *path = mem_printf("%s/%" PRIu64 ".tlog-proof", dir, record);
	struct buf earlier = {0};
	struct err ignored;

	for (unsigned copy = 2; file_exists(path); copy++) {
		earlier.len = 0;
		if (file_read(path, text.len, &earlier, &ignored) &&
		    slice_equal(buf_slice(&earlier), text))
			break;
		free(path);
		path = mem_printf("%s/%" PRIu64 "-%u.tlog-proof", dir, record, copy);
	}
	bool ok = file_replace(path, text, 0600, err);

	buf_free(&earlier);
	free(path);
	return ok;
}

static bool save_receipts(const char *dir, struct json answer, struct err *err)
{
	struct arena arena = {0};
	bool ok = json_given(json_get(answer, "receipts")) ||
		  err_set(err, ERR_SYSTEM, "recorded, but the collector gave no receipts");

	JSON_EACH (item, json_get(answer, "receipts")) {
		struct slice text = json_text(item.value, &arena);
		struct tlog_proof proof = {0};

		ok = ok && tlog_proof_parse(text, &proof, err) &&
		     (proof.is_inclusion || err_set(err, ERR_INPUT, "a receipt names no record")) &&
		     save_receipt(dir, proof.index, text, err);
		buf_free(&proof.extra);
	}
	arena_free(&arena);
	return ok;
}

static bool send_bytes(struct sending *sending, struct slice bytes, struct err *err)
{
	struct json answer;

	if (!slice_trim(bytes).len)
		return true;
	sending->request.body = bytes.ptr;
	sending->request.size = bytes.len;
	enum tracewax_outcome outcome = tracewax_send(sending->client, &sending->request);
	const char *message = tracewax_message(sending->client);
	const struct slice line = slice_str(tracewax_answer(sending->client));

	if (outcome == TRACEWAX_FAILED ||
	    (outcome == TRACEWAX_REFUSED && sending->request.fail_closed && !line.len))
		return err_set(err, ERR_SYSTEM, "not recorded: %s", message);
	if (*message && (outcome != TRACEWAX_SPOOLED || !sending->spooled))
		say("%s", message);
	sending->spooled += outcome == TRACEWAX_SPOOLED;
	sending->refused += outcome == TRACEWAX_REFUSED;
	if (!line.len)
		return true;
	if (!json_parse(line, &answer, err))
		return false;
	sending->forwarded |= json_is_true(json_get(answer, "forwarded"));
	sending->accepted += json_count(json_get(answer, "accepted"));
	sending->duplicates += json_count(json_get(answer, "duplicates"));
	sending->unparsed += json_count(json_get(answer, "unparsed"));
	if (outcome == TRACEWAX_REFUSED && sending->request.fail_closed)
		return err_set(err, ERR_SYSTEM, "stopped, since a line was not recorded");
	return !sending->receipts || save_receipts(sending->receipts, answer, err);
}

static struct slice whole_lines(struct slice bytes)
{
	struct slice rest = bytes;
	struct slice line;

	for (size_t count = 0; count < BATCH_LINES && slice_cut(&rest, '\n', &line); count++)
		;
	return slice_head(bytes, bytes.len - rest.len);
}

/* Lines go as they come, so that a program's output can be piped here for as long as it runs. */
static bool send_lines(struct sending *sending, struct buf *in, struct err *err)
{
	for (bool ended = false; !ended;) {
		size_t unfinished = in->len;

		if (!stdin_read_more(in, &ended, err))
			return false;
		/* A long line comes in many reads, and must not be looked through again after each.
		 */
		if (!memchr(in->ptr + unfinished, '\n', in->len - unfinished))
			continue;
		for (struct slice batch; (batch = whole_lines(buf_slice(in))).len;
		     buf_drop(in, batch.len))
			if (!send_bytes(sending, batch, err))
				return false;
	}
	return send_bytes(sending, buf_slice(in), err);
}

static void add_flushed(struct buf *out, struct slice line, bool emptied)
{
	struct arena arena = {0};
	struct json answer;
	struct err ignored;

	if (!json_parse(line, &answer, &ignored))
		return;
	uint64_t count = json_count(json_get(answer, "delivered_requests"));

	if (!count && !emptied)
		return;
	if (count)
		buf_printf(out, "Delivered %s to ", text_amount(count, "spooled request").text);
	else
		buf_add_str(out, "Nothing is spooled for ");
	text_escape(out, json_text(json_get(answer, "collector"), &arena));
	buf_add_str(out, json_is_true(json_get(answer, "forwarded")) ? NOT_YET_LOGGED "\n" : "\n");
	arena_free(&arena);
}

static enum status flush(struct tracewax *client, bool json)
{
	bool emptied = tracewax_flush(client) == TRACEWAX_RECORDED;
	struct buf out = {0};

	if (json)
		buf_add_str(&out, tracewax_answer(client));
	else
		add_flushed(&out, slice_str(tracewax_answer(client)), emptied);
	output_finish(&out);
	if (emptied)
		return STATUS_DONE;
	say("%s", tracewax_message(client));
	return STATUS_TROUBLE;
}

static enum status report(const struct sending *sending, bool json)
{
	struct buf out = {0};

	if (json) {
		buf_add_byte(&out, '{');
		json_put_count(&out, "accepted", sending->accepted);
		json_put_count(&out, "duplicates", sending->duplicates);
		json_put_count(&out, "unparsed", sending->unparsed);
		json_put_count(&out, "spooled_requests", sending->spooled);
		json_put_count(&out, "refused_requests", sending->refused);
		if (sending->forwarded)
			json_put_bool(&out, "forwarded", true);
		buf_add_str(&out, "}\n");
	} else if (sending->forwarded) {
		buf_printf(&out, "Forwarded %s" NOT_YET_LOGGED "\n",
			   text_amount(sending->accepted, "event").text);
	} else if (sending->accepted || sending->duplicates) {
		buf_printf(&out, "Recorded %s", text_amount(sending->accepted, "new event").text);
		if (sending->unparsed)
			buf_printf(&out, ", %s of them unparsed",
				   text_count(sending->unparsed).text);
		if (sending->duplicates)
			buf_printf(&out, ", %s already in the log",
				   text_count(sending->duplicates).text);
		buf_add_byte(&out, '\n');
	}
	output_finish(&out);
	if (sending->spooled)
		say("what was spooled goes with the next `send` or `hook`, or with `tracewax send --flush`");
	if (sending->refused)
		return STATUS_TROUBLE;
	return sending->spooled || sending->unparsed ? STATUS_CAVEAT : STATUS_DONE;
}

static enum status send_input(const struct call *call, struct tracewax *client)
{
	const char *format = call_value(call, "format");
	struct sending sending = {
		.client = client,
		.receipts = call_value(call, "receipts"),
		.request = {.format = format,
			    .session = call_value(call, "session"),
			    .receipts = call_flag(call, "receipts"),
			    .fail_closed =
				    call_flag(call, "fail-closed") || call_flag(call, "receipts")},
	};
	struct buf in = {0};
	struct err err;
	bool ok = !format || adapter_by_name(slice_str(format)) ||
		  err_set(&err, ERR_USAGE, "there is no format \"%s\". The formats are: %s", format,
			  (adapter_list_names(&in), buf_str(&in)));

	ok = ok && (!sending.receipts || file_make_dirs(sending.receipts, 0700, &err)) &&
	     (!format || strcmp(format, "events") == 0
		      ? send_lines(&sending, &in, &err)
		      : stdin_read_all(&in, &err) && send_bytes(&sending, buf_slice(&in), &err));
	buf_free(&in);
	enum status status = report(&sending, call_flag(call, "json"));

	return ok ? status : fail(&err);
}

static enum status run(struct call *call)
{
	struct tracewax *client = NULL;
	struct err err;

	if ((call_flag(call, "flush") && !call_allows(call, "--flush",
						      WORDS("flush", "socket", "url", "token-file",
							    "ca-file", "spool", "timeout"),
						      &err)) ||
	    !client_setup_open(call, &client, &err))
		return fail(&err);
	enum status status = call_flag(call, "flush") ? flush(client, call_flag(call, "json"))
						      : send_input(call, client);

	tracewax_close(client);
	return status;
}

static const struct option command_options[] = {
	OPTIONS_SENDING,
	{"fail-closed", .help = "Never queue: exit 2 unless the collector confirms now"},
	{"format", "FORMAT", .help = "Any format that `import` reads; sent as one request",
	 .list = adapter_list_names},
	{"session", "NAME", .help = "The session for records that name none"},
	{"receipts", "DIR", .help = "Save a proof of each record; implies --fail-closed"},
	{"flush", .help = "Only deliver what is queued on disk"},
	OPTION_JSON,
	{0},
};

const struct command command_send = {
	.name = "send",
	.group = GROUP_RECORD,
	.summary = "Send events from standard input to a collector",
	.description =
		"Sends lines as they come, and exits 0 once the collector has saved and signed\n"
		"them all. While the collector is down, they are queued on disk for later and\n"
		"the status is 3. A forwarder confirms only that NATS has them, not yet a log.\n\n"
		"With no socket or URL it uses http://127.0.0.1:4318 if there is a token, and\n"
		"otherwise the socket in the log's folder. If you have no log, and the systemd\n"
		"unit has run, it uses /run/tracewax/log.sock.",
	.examples =
		"echo '{\"session\":\"run-7\",\"kind\":\"note\",\"text\":\"hi\"}' | tracewax send\n"
		"my-agent | tracewax send --url https://log.example:4318 --token-file token\n"
		"tracewax send --flush",
	.options = command_options,
	.log_optional = true,
	.run = run,
};
