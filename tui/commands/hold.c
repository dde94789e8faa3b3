#include "schema/proof/fields.h"
#include "tui/cli/authority.h"
#include "tui/cli/commands.h"

static void add_hold(struct buf *out, const struct hold *hold, bool json)
{
	struct buf sessions = {0};

	ranges_format(&hold->sessions, &sessions);
	if (hold->everything)
		buf_add_str(&sessions, "all");
	if (json) {
		buf_add_byte(out, '{');
		json_put_count(out, "hold", hold->seq);
		json_put_time(out, "time", hold->time);
		json_put_string(out, "sessions", buf_slice(&sessions));
		json_put_string(out, "by", hold->by);
		json_put_string(out, "reason", hold->reason);
		json_put_bool(out, "released", hold->released != 0);
		buf_add_str(out, "}\n");
	} else {
		buf_printf(out, "%-8" PRIu64 " %s  %s on %s%s%s, ", hold->seq,
			   time_local(hold->time, "%Y-%m-%d %H:%M %Z").text,
			   hold->released ? "released" : "in force", hold->everything ? "" : "@",
			   buf_str(&sessions), hold->everything ? " sessions" : "");
		add_warrant_text(out, hold->by, hold->reason);
	}
	buf_free(&sessions);
}

static bool name_sessions(struct catalog *catalog, const struct call *call, struct buf *fields,
			  struct err *err)
{
	struct ranges sessions = {0};
	struct reference reference = {0};
	const char *name = NULL;
	bool ok = true;

	for (size_t place = 0; ok && (name = call_next_value(call, "session", &place));) {
		ok = reference_resolve(catalog, slice_str(name), 0, &reference, err);
		ranges_add(&sessions, reference.session, reference.session + 1);
	}
	buf_add_str(fields, "sessions ");
	if (call_flag(call, "all"))
		buf_add_str(fields, "all");
	else
		ranges_format(&sessions, fields);
	buf_add_byte(fields, '\n');
	ranges_free(&sessions);
	return ok;
}

static bool name_hold(const struct terms *terms, const struct call *call, struct buf *fields,
		      struct err *err)
{
	uint64_t seq = 0;

	if (call->args.len == 2 && slice_to_u64(slice_str(call->args.items[1]), &seq))
		fields_put_count(fields, "hold", seq);
	for (size_t i = 0; i < terms->holds.len; i++)
		if (terms->holds.items[i].seq == seq && !terms->holds.items[i].released)
			return true;
	return err_set(err, ERR_USAGE,
		       "give the number of a hold in force; `tracewax hold` lists them");
}

static enum status run(struct call *call)
{
	struct slice action = slice_str(call->args.len ? call->args.items[0] : NULL);
	bool placing = call_flag(call, "session") || call_flag(call, "all");
	struct reader reader = {0};
	struct terms terms = {0};
	struct buf fields = {0};
	uint64_t seq = 0;
	struct err err;
	bool ok = authority_read_terms(&reader, call, &terms, &err);

	if (ok && slice_is(action, "release")) {
		reader_close_log(&reader);
		ok = name_hold(&terms, call, &fields, &err) &&
		     authority_order(call, RECORD_RELEASE, &fields, &seq, &err);
		if (ok)
			say("released hold %s", call->args.items[1]);
	} else if (ok && placing && !action.len) {
		ok = name_sessions(reader.catalog, call, &fields, &err);
		reader_close_log(&reader);
		ok = ok && authority_order(call, RECORD_HOLD, &fields, &seq, &err);
		if (ok)
			buf_printf(&reader.out,
				   call_flag(call, "json") ? "{\"hold\":%" PRIu64 "}\n"
							   : "Placed hold %" PRIu64 "\n",
				   seq);
	} else if (ok && (action.len ? slice_is(action, "list") : !call_flag(call, "reason"))) {
		for (size_t i = 0; i < terms.holds.len; i++)
			add_hold(&reader.out, &terms.holds.items[i], call_flag(call, "json"));
		if (!terms.holds.len && !call_flag(call, "json"))
			say("no hold is on record");
	} else if (ok) {
		ok = err_set(&err, ERR_USAGE,
			     "hold takes --session SESSION, --all, `release N` or `list`");
	}
	terms_free(&terms);
	buf_free(&fields);
	return reader_finish(&reader, ok, &err);
}

const struct command command_hold = {
	.name = "hold",
	.group = GROUP_UPKEEP,
	.summary = "Place, release or list legal holds",
	.usage = "--session SESSION... | --all --reason TEXT\nrelease N --reason TEXT\n[list]",
	.description =
		"A hold blocks both erasure and expiry until it is released. Placing and\n"
		"releasing one are signed by the authority key and logged with their reasons.",
	.examples = "tracewax hold --session run-7 --reason 'incident 31'\n"
		    "tracewax hold release 418 --reason 'case closed'",
	.options =
		(const struct option[]){
			{.name = "session",
			 .value = "SESSION",
			 .repeats = true,
			 .help = "May be repeated"},
			{.name = "all", .help = "Every session, present and future"},
			OPTION_REASON,
			OPTION_AUTHORITY,
			OPTION_PASSPHRASE,
			OPTION_JSON,
			{0},
		},
	.max_args = 2,
	.run = run,
};
