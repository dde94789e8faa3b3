#include "tui/cli/browsing.h"
#include "tui/cli/commands.h"
#include "tui/screen/keys.h"

static enum status run(struct call *call)
{
	const char *session = call->args.len ? call->args.items[0] : NULL;
	struct reference at = {0};
	struct reader reader = {0};
	struct err err;

	if (call_flag(call, "keys")) {
		keys_manual(&reader.out);
		return reader_finish(&reader, true, &err);
	}
	if (!browsing_possible()) {
		say("the UI needs a terminal; for plain text run `tracewax %s%s`",
		    session ? "show " : "sessions", session ? session : "");
		return STATUS_TROUBLE;
	}
	bool ok = reader_open(&reader, call, &err) &&
		  (!session || reference_resolve(reader.catalog, slice_str(session), REFERENCE_STEP,
						 &at, &err)) &&
		  browsing_run(&reader, call, at, false, &err);

	return reader_finish(&reader, ok, &err);
}

const struct command command_tui = {
	.name = "tui",
	.group = GROUP_READ,
	.summary = "Browse, verify and replay the log in the terminal",
	.usage = "[BUNDLE] [SESSION[:STEP]]",
	.description =
		"Opens the list of sessions, or one session at a step. The whole log is verified\n"
		"while you read, and the top line says how that went. It changes nothing in the\n"
		"log. Press ? for the keys. The exit status is 1 if the log failed verification.",
	.examples = "tracewax tui\n"
		    "tracewax tui run-7:12\n"
		    "tracewax tui --from 2h --tool Bash",
	.options =
		(const struct option[]){
			{.name = "keys", .help = "Print the table of keys, and exit"},
			{0},
		},
	.max_args = 1,
	.bundles = true,
	.filters = true,
	.run = run,
};
