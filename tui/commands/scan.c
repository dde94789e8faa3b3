/* `scan`: find injections, leaks and out-of-scope actions. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "replay/rules/fleet_scan.h"
#include "schema/base/timestamp.h"
#include "tui/cli/commands.h"
#include "tui/cli/signals.h"
#include "tui/common/settings_record.h"
#include "tui/print/hits.h"

#define POLL (100 * TIME_MS)

struct scan_command {
	const struct call *call;
	struct reader *readers; /* one for each log */
	struct fleet_scan fleet_scan;
	struct draft draft;
	bool json, closed;
	uint64_t undelivered;
};

/* The command is the user's own. Logged bytes reach it only on its standard input. */
static void deliver(struct scan_command *state, const char *command, struct buf *line)
{
	FILE *pipe = popen(command, "we"); // NOLINT(cert-env33-c)
	int status = -1;

	if (pipe) {
		(void)fwrite(line->ptr, 1, line->len, pipe);
		status = pclose(pipe);
	}
	if (!status) {
		line->len = 0;
		return;
	}
	state->undelivered++;
	say("--exec failed with status %d, so its finding goes to standard output",
	    WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}

static void on_finding(void *context, size_t log, const struct finding *finding)
{
	struct scan_command *state = context;
	const char *command = call_value(state->call, "exec");
	struct reader *reader = &state->readers[log];

	if (finding->silenced.len && !call_flag(state->call, "silenced"))
		return;
	const enum run_verdict verdict =
		casebook_step_verdict(&state->fleet_scan.logs.items[log].book,
				      target_of_finding(finding), finding->received);

	progress_clear();
	if (state->json) {
		buf_add_byte(&reader->out, '{');
		finding_put_members(&reader->out, finding);
		verdict_put_member(&reader->out, verdict);
		reader_put_log(reader, state->call);
		buf_add_str(&reader->out, "}\n");
	} else {
		print_finding(reader, state->call, finding, verdict);
	}
	if (command)
		deliver(state, command, &reader->out);
	state->closed |= !output_flush_now(&reader->out);
}

static void on_left_out(void *context, size_t log, const struct finding *finding)
{
	(void)context, (void)log;
	say("left out %.*s, which has a high finding (%.*s); if the run was good, silence that finding in the log's `rules` file",
	    SLICE_FMT(finding->session), SLICE_FMT(finding->rule));
}

static bool goes_on(void *context, const struct sweep *sweep)
{
	const struct scan_command *state = context;

	if (!state->fleet_scan.repeated)
		progress_show("scanning", sweep->position, sweep->end);
	return !signals_stop_asked && !state->closed;
}

static bool read_flags(struct scan_command *state, struct err *err)
{
	const struct call *call = state->call;
	const char *least = call_value(call, "severity");
	bool follow = call_flag(call, "follow");
	bool learn = call_flag(call, "learn");

	state->json = call_flag(call, "json") || call_flag(call, "exec") ||
		      (follow && !output_is_terminal());
	state->fleet_scan = (struct fleet_scan){
		.reveal = call_flag(call, "reveal"),
		.least = least ? severity_of(slice_str(least)) : SEVERITY_LOW,
		.rules = slice_str(call_value(call, "rule")),
		.repeated = follow,
		.draft = learn ? &state->draft : NULL,
		.found = learn ? on_left_out : on_finding,
		.goes_on = goes_on,
		.context = state,
	};
	if (!state->fleet_scan.least)
		return err_set(err, ERR_USAGE, "--severity is low, medium or high");
	return !learn || !(follow || state->json) ||
	       err_set(err, ERR_USAGE,
		       "--learn prints a policy, so it takes no --follow, --exec or --json");
}

/* All stay open, so that all can be followed. */
static bool open_logs(struct scan_command *state, struct err *err)
{
	for (size_t i = 0; i < state->call->logs.len; i++) {
		struct reader *reader = &state->readers[i];

		reader->logs_opened = i ? state->readers[i - 1].logs_opened : 0;
		if (!reader_next_log(reader, state->call, err))
			return false;
		reader->filter.marks.for_findings = !state->fleet_scan.draft;
		if (reader->catalog)
			fleet_scan_add_log(&state->fleet_scan, reader->catalog, &reader->filter);
	}
	return true;
}

static bool open_scanner_and_logs(struct scan_command *state, struct err *err)
{
	const struct call *call = state->call;
	LIST(const char *) files = {0};
	size_t place = 0;

	while ((*LIST_PUSH(&files) = call_next_value(call, "rules", &place)))
		continue;
	const struct scan_options options = {.log = call->log,
					     .rules = files.items,
					     .policy = call_value(call, "policy"),
					     .reveal = call_flag(call, "reveal")};
	bool ok = scanner_open(&options, &state->fleet_scan.scanner, err) && open_logs(state, err);

	for (size_t i = 0; ok && i < call->logs.len; i++)
		if (state->readers[i].catalog)
			settings_record_rules(SETTINGS_USER(&state->readers[i], call), &options);
	free((void *)files.items);
	return ok;
}

static bool scan(struct scan_command *state, struct err *err)
{
	if (call_flag(state->call, "exec"))
		signals_survive_broken_pipes();
	if (state->fleet_scan.repeated)
		signals_catch_stop();
	while (fleet_scan_round(&state->fleet_scan, err)) {
		if (!state->fleet_scan.repeated || signals_stop_asked || state->closed)
			return true;
		nanosleep(&(struct timespec){.tv_nsec = POLL}, NULL);
		for (size_t i = 0; i < state->fleet_scan.logs.len; i++)
			if (!mark_filter_update(&state->readers[i].filter.marks,
						state->readers[i].catalog, err))
				return false;
	}
	return false;
}

static void print_totals(const struct fleet_scan *fleet_scan, const struct call *call)
{
	if (fleet_scan->flagged)
		say("%s high, %s medium and %s low, in %s of %s",
		    text_count(fleet_scan->counts[SEVERITY_HIGH]).text,
		    text_count(fleet_scan->counts[SEVERITY_MEDIUM]).text,
		    text_count(fleet_scan->counts[SEVERITY_LOW]).text,
		    text_count(fleet_scan->flagged).text,
		    text_amount(fleet_scan->sessions, "session").text);
	else
		say("no findings in %s, but the rules cannot catch everything",
		    text_amount(fleet_scan->sessions, "session").text);
	if (fleet_scan->silenced && !call_flag(call, "silenced"))
		say("%s silenced; --silenced lists them", text_count(fleet_scan->silenced).text);
}

static bool conclude(struct scan_command *state, struct err *err)
{
	if (state->fleet_scan.draft && !state->draft.sessions)
		return err_set(err, ERR_USAGE, "there is no session to learn from");
	if (state->fleet_scan.draft)
		draft_write(&state->draft, &state->readers->out);
	else if (!state->json && !state->fleet_scan.repeated)
		print_totals(&state->fleet_scan, state->call);
	return !state->undelivered ||
	       err_set(err, ERR_SYSTEM, "--exec failed for %" PRIu64 " finding%s",
		       state->undelivered, plural(state->undelivered));
}

static enum status show_rules(const struct call *call)
{
	struct buf out = {0};
	struct err err;

	if (!call_allows(call, "--show-rules", WORDS("show-rules"), &err) ||
	    !call_either(call, "show-rules", "json", &err))
		return fail(&err);
	buf_add_str(&out, rules_built_in);
	output_finish(&out);
	return STATUS_DONE;
}

static enum status run(struct call *call)
{
	if (call_flag(call, "show-rules"))
		return show_rules(call);

	size_t count = call->logs.len;
	struct scan_command state = {.call = call,
				     .readers = mem_zeroed(count, sizeof(struct reader))};
	struct fleet_scan *fleet_scan = &state.fleet_scan;
	struct err err;
	bool ok = read_flags(&state, &err) && open_scanner_and_logs(&state, &err) &&
		  scan(&state, &err) && conclude(&state, &err);
	enum status status = fleet_scan->flagged ? STATUS_NO : STATUS_DONE;

	for (size_t i = 0; i < fleet_scan->logs.len; i++)
		reader_take_damage(&state.readers[i], &fleet_scan->logs.items[i].scan.sweep);
	fleet_scan_free(fleet_scan);
	for (size_t i = 0; i < count; i++)
		if (reader_finish(&state.readers[i], true, &err) != STATUS_DONE)
			status = STATUS_NO;
	free(state.readers);
	draft_free(&state.draft);
	return ok ? status : fail(&err);
}

static const struct option command_options[] = {
	{"severity", "LEVEL", .help = "Show only this and worse: low, medium or high",
	 .offers = "low, medium, high"},
	{"rule", "NAMES", .help = "Only these rules, as in sudo,scope-*"},
	{"policy", "FILE", .help = "Report any use that this policy does not allow"},
	{"learn", .help = "Draft a policy from the sessions that the filters choose"},
	{"rules", "FILE", .help = "Add rules, terms and silences", .repeats = true},
	{"show-rules", .help = "Print the built-in rules"},
	{"silenced", .help = "List silenced findings too, with their reasons"},
	OPTION_FOLLOW("Go on as events arrive; JSON lines when piped"),
	{"exec", "COMMAND", .help = "Run this for each finding, with its JSON on stdin"},
	OPTION_REVEAL,
	OPTION_JSON,
	{0},
};

const struct command command_scan = {
	.name = "scan",
	.group = GROUP_JUDGE,
	.summary = "Find injections, leaks and misconduct, by fixed rules",
	.description =
		"Runs fixed rules over every session, offline, and prints each finding with its\n"
		"evidence, the weightiest session first. It also reads the files `rules` and\n"
		"`policy` in the (first) log's folder, if they exist. Secrets are masked unless\n"
		"you give --reveal. Exits 1 if there are findings. A session without findings\n"
		"may still be unsafe.",
	.examples = "tracewax scan --severity high\n"
		    "tracewax scan --learn --env ci --to 7d >ci.policy\n"
		    "tracewax scan --policy ci.policy --env ci --from 7d\n"
		    "tracewax scan --follow --from now --severity high --exec 'logger -t agents'",
	.options = command_options,
	.usage = "[BUNDLE]",
	.bundles = true,
	.filters = true,
	.several_logs = true,
	.run = run,
};
