#include "logd/daemon/enrol.h"
#include "schema/base/timestamp.h"
#include "schema/codec/json_write.h"
#include "tui/cli/commands.h"
#include "tui/cli/writing.h"

enum {
	COLUMNS = 5,
	COLUMN_MAX = 40
};

static bool add(const struct call *call, const char *name, struct buf *out, struct err *err)
{
	const char *sandbox = call_value(call, "sandbox");
	struct sender sender = {.name = slice_str(name),
				.sandbox = slice_str(sandbox ? sandbox : name),
				.env = slice_str(call_value(call, "env"))};
	struct writer *writer = NULL;
	bool shared = false;
	bool ok = enrol_check(&sender, err) && writing_open(call, true, &writer, err) &&
		  enrol_add(writer, &sender, out, &shared, err);

	writing_close(writer);
	if (ok && shared)
		say("%s shares the sessions of sandbox %.*s with its other senders", name,
		    SLICE_FMT(sender.sandbox));
	if (ok && sender.has_token)
		buf_add_byte(out, '\n');
	if (ok && (output_is_terminal() || !sender.has_token))
		say("added %s; %s", name,
		    sender.has_token ? "its token is shown only this once"
				     : "the system says who that is, so it has no token");
	return ok;
}

static bool revoke(const struct call *call, const char *name, struct err *err)
{
	struct writer *writer = NULL;
	bool ok = writing_open(call, false, &writer, err) &&
		  enrol_revoke(writer, slice_str(name), err);

	writing_close(writer);
	if (ok)
		say("revoked %s", name);
	return ok;
}

static void add_json(struct buf *out, const struct sender *sender)
{
	buf_add_byte(out, '{');
	json_put_count(out, "id", sender->id);
	json_put_string(out, "name", sender->name);
	json_put_string(out, "sandbox", sender->sandbox);
	json_put_string(out, "env", sender->env);
	json_put_string(out, "identity", slice_str(enrol_identity(sender)));
	json_put_time(out, "added", sender->added);
	json_put_bool(out, "revoked", sender->revoked != 0);
	buf_add_str(out, "}\n");
}

struct row {
	struct slice cells[COLUMNS];
	const char *state;
};

static void add_table(struct buf *out, const struct row *rows, size_t count)
{
	size_t widths[COLUMNS] = {0};

	for (size_t i = 0; i < count; i++)
		for (size_t column = 0; column < COLUMNS; column++)
			widths[column] =
				MAX(widths[column], text_cells(rows[i].cells[column], SIZE_MAX));
	for (size_t i = 0; i < count; i++) {
		for (size_t column = 0; column < COLUMNS; column++)
			text_pad(out, rows[i].cells[column], widths[column] + 2);
		buf_printf(out, "%s\n", rows[i].state);
	}
}

static bool list(const struct call *call, struct buf *out, struct err *err)
{
	LIST(struct row) rows = {0};
	struct store *store = NULL;
	struct arena arena = {0};
	struct sender sender = {0};
	bool ok = store_open(call->log, &store, err) && store_begin(store, err);

	*LIST_PUSH(&rows) = (struct row){{SLICE("SENDER"), SLICE("SANDBOX"), SLICE("ENV"),
					  SLICE("KNOWN BY"), SLICE("ADDED")},
					 "STATE"};
	while (ok && (ok = sender_next(&store->db, sender.id, &arena, &sender, err)) && sender.id) {
		struct slice added =
			arena_copy(&arena, slice_str(time_local(sender.added, "%F %R %Z").text));

		if (call_flag(call, "json"))
			add_json(out, &sender);
		else
			*LIST_PUSH(&rows) =
				(struct row){{sender.name, sender.sandbox, sender.env,
					      slice_str(enrol_identity(&sender)), added},
					     sender.revoked ? "revoked" : "active"};
	}
	if (rows.len > 1)
		add_table(out, rows.items, rows.len);
	else if (ok && !out->len)
		say("there are no senders yet; `tracewax sender add NAME` makes one");
	store_close(store);
	arena_free(&arena);
	free(rows.items);
	return ok;
}

static enum status run(struct call *call)
{
	struct slice action = slice_str(call->args.items[0]);
	const char *name = call->args.len > 1 ? call->args.items[1] : NULL;
	bool placed = call_flag(call, "sandbox") || call_flag(call, "env");
	struct buf out = {0};
	struct err err;
	bool ok = false;

	if (slice_is(action, "add") && name)
		ok = add(call, name, &out, &err);
	else if (slice_is(action, "revoke") && name && !placed)
		ok = revoke(call, name, &err);
	else if (slice_is(action, "list") && !name && !placed)
		ok = list(call, &out, &err);
	else
		err_fill(
			&err, ERR_USAGE,
			"sender takes `add NAME [--sandbox S] [--env E]`, `list` or `revoke NAME`");
	if (ok)
		output_flush(&out);
	buf_wipe(&out);
	return ok ? STATUS_DONE : fail(&err);
}

const struct command command_sender = {
	.name = "sender",
	.group = GROUP_RECORD,
	.summary = "Add, list or revoke those who may write to the collector",
	.usage = "add NAME [--sandbox S] [--env E]\nlist\nrevoke NAME",
	.description =
		"`add` prints the sender's token, once; the log keeps only its hash. Changes are\n"
		"logged, and a running collector follows them at once. Senders of one sandbox\n"
		"share its sessions. The names uid:N and syslog:ADDRESS have no token: they\n"
		"stand for a user at the socket and for a source of syslog.",
	.examples = "TOKEN=$(tracewax sender add agent-1 --env prod)\n"
		    "tracewax sender add egress-1 --sandbox agent-1\n"
		    "tracewax sender revoke agent-1",
	.options =
		(const struct option[]){
			{.name = "sandbox",
			 .value = "NAME",
			 .help = "Whose sessions it writes (default its own name)"},
			{.name = "env",
			 .value = "NAME",
			 .help = "Its environment, such as dev, staging or prod"},
			OPTION_JSON,
			{0},
		},
	.min_args = 1,
	.max_args = 2,
	.run = run,
};
