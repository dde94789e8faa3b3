#include "tui/cli/browsing.h"
#include "tui/cli/commands.h"
#include "tui/cli/print_hits.h"
#include "tui/screen/keys.h"

static enum status run(struct call *call)
{
	const char *session = call->args.len ? call->args.items[0] : NULL;
	struct buf out = {0};

	if (call_flag(call, "keys")) {
		keys_manual(&out);
		output_flush_now(&out);
		buf_free(&out);
		return STATUS_DONE;
	}
	if (!browsing_possible()) {
		say("the UI needs a terminal; for plain text run `tracewax %s%s`",
		    session ? "show " : "sessions", session ? session : "");
		return STATUS_TROUBLE;
	}
	return browsing_run(call, (struct browse){.trust = call_value(call, "trust"),
						  .checkpoint = call_value(call, "checkpoint"),
						  .follow = call_flag(call, "follow")});
}

const struct command command_tui = {
	.name = "tui",
	.group = GROUP_READ,
	.summary = "Browse, search, verify and replay the log in the terminal",
	.usage = "[BUNDLE] [SESSION[:STEP]]",
	.description =
		"Opens the list of sessions, riskiest first, or one session at a step. The whole\n"
		"log is verified and scanned while you read, and the top line says how far it can\n"
		"be trusted. Several logs show as one fleet. It changes nothing in the log. Press\n"
		"? for the keys. The exit status is 1 if a log failed verification.",
	.examples = "tracewax tui\n"
		    "tracewax tui run-7:12\n"
		    "tracewax tui --from 2h --tool Bash\n"
		    "tracewax tui --follow --log east --log west\n"
		    "tracewax tui case.bundle --trust log.trust",
	.options =
		(const struct option[]){
			{.name = "follow", .help = "Show sessions and steps as they come"},
			OPTION_REVEAL,
			{.name = "trust",
			 .value = "FILE",
			 .help = "Verify against this identity, from `tracewax trust`"},
			{.name = "checkpoint",
			 .value = "FILE",
			 .help = "And against this checkpoint"},
			{.name = "keys", .help = "Print the table of keys, and exit"},
			{0},
		},
	.max_args = 1,
	.bundles = true,
	.several_logs = true,
	.filters = true,
	.run = run,
};
