/* `export`: write evidence for an auditor, or events for other tools. */
#include <stdlib.h>

#include "schema/base/file.h"
#include "schema/codec/json_write.h"
#include "tui/cli/commands.h"
#include "tui/cli/suggestion.h"
#include "tui/common/anchor_options.h"
#include "tui/common/export_setup.h"
#include "tui/common/log_writer.h"
#include "tui/common/output_path.h"
#include "tui/common/person_option.h"
#include "tui/print/past_exports.h"

struct export_request {
	const struct call *call;
	const struct exporter *exporter;
	const char *path;
	struct export_setup *sources;
	struct export *exports;
	size_t count;
	bool caveat;
	struct reader reader;
};

static void list_formats(struct buf *out)
{
	for (const struct exporter *const *at = exporters; *at; at++)
		buf_printf(out, "%s%s", at == exporters ? "" : ", ", (*at)->name);
}

static bool choose_format(struct export_request *request, struct err *err)
{
	const char *name = call_value(request->call, "format");
	const char *dot = strrchr(request->path, '.');
	struct suggestion suggestion = {.typed = slice_str(name)};

	for (const struct exporter *const *exporter = exporters; *exporter; exporter++) {
		request->exporter = *exporter;
		if (slice_is(slice_str(name  ? name
				       : dot ? dot + 1
					     : NULL),
			     request->exporter->name))
			return true;
		suggestion_consider(&suggestion, request->exporter->name);
	}
	if (name && suggestion.best)
		return err_set(err, ERR_USAGE, "there is no format \"%s\"; did you mean %s?", name,
			       suggestion.best);
	return err_set(err, ERR_USAGE, "give --format bundle, html, csv, ocsf or jsonl");
}

static bool check_options(const struct export_request *request, struct err *err)
{
	const struct call *call = request->call;
	bool bundle = !request->exporter->part;
	bool to_stdout = strcmp(request->path, "-") == 0;
	const char *value = NULL;

	if (!bundle && call_flag(call, "strict"))
		return err_set(err, ERR_USAGE,
			       "--strict is for a bundle, since no other format holds a proof");
	if (call_flag(call, "person") && !request->exporter->shows_only_steps)
		return err_set(
			err, ERR_USAGE,
			"--person is for csv and jsonl, in which other people can be masked");
	if (call_flag(call, "person") && call_flag(call, "user"))
		return err_set(
			err, ERR_USAGE,
			"give their account as one more --person; --user would leave out the other sessions that name them");
	if (call_flag(call, "mask") && !call_flag(call, "person"))
		return err_set(err, ERR_USAGE, "--mask needs --person");
	if (to_stdout && call_flag(call, "json"))
		return err_set(err, ERR_USAGE, "--json and `-o -` cannot share standard output");
	if (to_stdout && bundle && (output_is_terminal() || call->logs.len > 1))
		return err_set(err, ERR_USAGE,
			       "a bundle is a binary file of one log; give -o FILE");
	if (call->logs.len == 1)
		return true;
	for (size_t place = 0; (value = call_next_value(call, "withhold", &place));)
		if (strcmp(value, "all") != 0 && strcmp(value, "secrets") != 0)
			return err_set(err, ERR_USAGE,
				       "with several logs, --withhold takes only secrets or all");
	return !(call_flag(call, "trust") || call_flag(call, "checkpoint")) ||
	       err_set(err, ERR_USAGE,
		       "--trust and --checkpoint describe one log, so give one --log");
}

static void put_summary(struct buf *out, const struct export *export, const char *path,
			bool recorded)
{
	const struct statement *statement = &export->statement;

	buf_add_byte(out, '{');
	json_put_string(out, "file", slice_str(path));
	json_put_string(out, "format", slice_str(export->plan->exporter->name));
	json_put_string(out, "log", slice_str(export->plan->dir));
	json_put_count(out, "sessions", statement->sessions.len);
	json_put_count(out, "records", statement->records);
	json_put_count(out, "erased", ranges_count(&statement->erased));
	json_put_count(out, "withheld", ranges_count(&statement->withheld));
	json_put_count(out, "untested", ranges_count(&export->untested));
	json_put_string(out, "sha256", slice_str(hash_hex(export->file_hash).text));
	report_put_problems(&export->report, out);
	json_put_bool(out, "logged", export->record || recorded);
	if (export->record)
		json_put_count(out, "record", export->record);
	if (export->plan->exporter->part) {
		json_put_count(out, "steps", export->steps);
		json_put_count(out, "masked", export->masked);

	} else {
		json_put_string(out, "completeness",
				export_is_strict(export) ? SLICE("strict") : SLICE("stated"));
	}
	buf_add_str(out, "}\n");
}

static void say_written(const struct export *export, const char *path)
{
	uint64_t sessions = export->statement.sessions.len;
	struct buf text = {0};

	if (sessions) {
		buf_printf(&text, "exported %s", text_amount(sessions, "session").text);
		if (export->plan->exporter->part)
			buf_printf(&text, " (%s)", text_amount(export->steps, "step").text);
	} else {
		buf_add_str(&text, "the selection is empty: exported no session");
	}
	if (export->logs > 1)
		buf_printf(&text, " of %s", export->plan->dir);
	buf_printf(&text, " to %s", strcmp(path, "-") == 0 ? "standard output" : path);
	if (export->record)
		buf_printf(&text, "; logged as record %" PRIu64, export->record);
	say("%s", buf_str(&text));
	text.len = 0;
	statement_describe(&export->statement, &text);
	if (sessions)
		say("%s %s", sessions == 1 ? "that session has" : "those sessions have",
		    buf_str(&text));
	if (export->place + 1 == export->logs)
		say("sha256 %s", hash_hex(export->file_hash).text);
	buf_free(&text);
}

static void say_contents(const struct export *export)
{
	uint64_t withheld = ranges_count(&export->statement.withheld);
	uint64_t untested = ranges_count(&export->untested);
	uint64_t secret = ranges_count(&export->secret_records);
	bool is_bundle = !export->plan->exporter->part && export->statement.sessions.len;

	if (is_bundle && export->statement.sessions.items[0].id < export->report.salvaged.records)
		say("the log was salvaged, so the bundle cannot prove that sessions which began before then are complete");
	else if (is_bundle)
		say("%s",
		    export_is_strict(export)
			    ? "the bundle is strict: it proves that no step of its sessions is missing"
			    : "the bundle proves that no step is missing before each session's last, but only claims that none came after; add --strict to prove that too");
	if (untested)
		say("left out %s, from @%" PRIu64
		    " on, that may have matched before an erasure or expiry",
		    text_amount(untested, "session").text, export->untested.items[0].first);
	if (export->revoked)
		say("WARNING: a key that was later revoked signed %s of its steps, which are marked",
		    text_count(export->revoked).text);
	if (export->report.shortfall)
		say("WARNING: the log is consistent, but %s", export->report.shortfall);
	if (withheld)
		say("withheld %s", text_amount(withheld, "payload").text);
	if (secret && !export->plan->withhold.secrets)
		say("%s of those hold%s a secret; --reveal includes %s", text_count(secret).text,
		    secret == 1 ? "s" : "", secret == 1 ? "it" : "them");
	if (export->masked)
		say("masked secrets in %s; --reveal keeps them",
		    text_amount(export->masked, "step").text);
	if (export->plan->subject)
		say("masked other people in %s. In running text it finds only the names that the log knows, so read the file before you send it, and give other names as --mask",
		    text_amount(export->others.masked, "place").text);
	if (export->parted)
		say("read %s in parts: a call and a result that lie far apart are not paired",
		    text_amount(export->parted, "very long session").text);
}

static void report_export(struct export_request *request, size_t place, const char *path)
{
	const struct export *export = &request->exports[place];
	struct export_setup *source = &request->sources[place];

	say_written(export, path);
	say_contents(export);
	if (export->report.problems.len)
		say("WARNING: the log is damaged, and the export says so; %s of its steps are marked as failed",
		    text_count(export->failed).text);
	if (export_in_doubt(export) ||
	    report_verdict(&export->report, export->plan->anchors) == VERDICT_UNANCHORED) {
		struct buf headline = {0};

		report_headline(&export->report, export->plan->anchors, &headline);
		say("WARNING: this export is in doubt, and `tracewax verify` says more. %s",
		    buf_str(&headline));
		buf_free(&headline);
		request->caveat = true;
	}
	if (source->access_recorded)
		say("the log records this export and its sessions, but not its manifest%s",
		    request->exporter->part ? "" : ", which is unsigned");
	else if (!export->record)
		say("%sthe export is unlogged: %s",
		    request->exporter->part ? "" : "the manifest is unsigned and ",
		    source->unlogged.text);
	request->caveat |=
		export->report.problems.len || export->report.shortfall ||
		!(export->record || (source->access_recorded && request->exporter->part));
	if (call_flag(request->call, "json"))
		put_summary(&request->reader.out, export, path, source->access_recorded);
	/* A pin never moves on to a log that has failed its check. */
	if (!export->report.problems.len) {
		log_writer_close(source->plan.writer);
		source->plan.writer = NULL;
	}
}

static bool write_file(struct export_request *request, size_t first, size_t count, const char *path,
		       struct err *err)
{
	if ((strcmp(path, "-") != 0 && !check_output_path(request->call, path, err)) ||
	    !export_run(request->exports + first, count, path, err))
		return false;
	for (size_t i = first; i < first + count; i++)
		report_export(request, i, path);
	return true;
}

/* case.bundle becomes case-1.bundle and so on, in the order of the logs. */
static bool write_bundles(struct export_request *request, struct err *err)
{
	const char *dot = strrchr(request->path, '.');
	size_t stem =
		dot && !strchr(dot, '/') ? (size_t)(dot - request->path) : strlen(request->path);
	bool ok = true;

	for (size_t i = 0; ok && i < request->count; i++) {
		char *path = mem_printf("%.*s-%zu%s", (int)stem, request->path, i + 1,
					request->path + stem);

		ok = write_file(request, i, 1, path, err);
		free(path);
	}
	return ok;
}

static bool open_sources(struct export_request *request, struct err *err)
{
	while (reader_next_log(&request->reader, request->call, err)) {
		if (!request->reader.catalog)
			return true;
		struct export_setup *source = &request->sources[request->count];

		request->exports[request->count++].plan = &source->plan;
		if (!export_setup_init(source, request->exporter, &request->reader, request->call,
				       err))
			return false;
	}
	return false;
}

static enum status run(struct call *call)
{
	if (call_flag(call, "list"))
		return past_exports_list(call);
	struct export_request request = {
		.call = call,
		.path = call_value(call, "output"),
		.sources = mem_zeroed(call->logs.len, sizeof(struct export_setup)),
		.exports = mem_zeroed(call->logs.len, sizeof(struct export))};
	struct err err;
	bool ok =
		(request.path ||
		 err_set(&err, ERR_USAGE, "export needs -o FILE, or `-o -` for standard output")) &&
		choose_format(&request, &err) && check_options(&request, &err) &&
		open_sources(&request, &err) &&
		(request.count > 1 && !request.exporter->part
			 ? write_bundles(&request, &err)
			 : write_file(&request, 0, request.count, request.path, &err));

	for (size_t i = 0; i < request.count; i++) {
		export_free(&request.exports[i]);
		export_setup_free(&request.sources[i]);
	}
	free(request.exports);
	free(request.sources);
	enum status status = reader_answer(&request.reader, ok, &err,
					   request.caveat ? STATUS_CAVEAT : STATUS_DONE);

	return !ok && err.kind == ERR_DAMAGED ? STATUS_NO : status;
}

static const struct option command_options[] = {
	{"format", "FORMAT", .help = "The format (default: the file's extension)",
	 .list = list_formats},
	{"output", "FILE", .help = "Written only once complete; - is standard output",
	 .letter = 'o'},
	OPTION_FORCE,
	{"text", "TEXT", .help = "Only sessions in which `search` finds it; may repeat",
	 .repeats = true},
	OPTION_PERSON("Only what concerns this person, with others masked"),
	{"mask", "NAME", .help = "With --person, mask this name too; may repeat", .repeats = true},
	{"strict", .help = "Make a bundle prove that no session was cut short"},
	{"withhold", "WHAT", .help = "Leave out payloads: secrets, all, SESSION:STEP or 12,40-45",
	 .repeats = true, .offers = "secrets, all"},
	{"reveal", .help = "Do not mask secrets, or withhold them from a bundle"},
	{"full", .help = "Do not shorten long steps in a report"},
	{"include-damaged", .help = "Export a damaged log, and mark the damage"},
	OPTION_TRUST,
	OPTION_CHECKPOINT("Verify against this too, and tie a bundle's proof to it"),
	OPTION_POLICY,
	OPTION_TSA_CERTS,
	{"list", .help = "Show who has exported what, and write nothing"},
	{"json", .help = "Print a summary as JSON"},
	{0},
};

const struct command command_export = {
	.name = "export",
	.group = GROUP_PROVE,
	.summary = "Write evidence for an auditor, or events for other tools",
	.usage = "[BUNDLE] --format FORMAT -o FILE\n--list",
	.description =
		"Verifies the log, writes what passes the filters, and logs that it did.\n\n"
		"  bundle  Whole sessions and their proof, for `tracewax-verify` to check offline\n"
		"  html    A report to read and print\n"
		"  csv     A row for each step, for spreadsheets\n"
		"  ocsf    OCSF 1.8.0 API Activity and Detection Findings, one a line\n"
		"  jsonl   Native events\n\n"
		"Exits 1 if the log is damaged, and 3 if the export could not be logged, includes\n"
		"damage, is unanchored or in doubt (see `verify`), or falls short of --policy or\n"
		"--tsa-certs. Several logs give one file, or a bundle each.",
	.examples = "tracewax export --session run-7 --format bundle -o case.bundle\n"
		    "tracewax export --env prod --from 2026-03-01 --to 2026-03-31 -o march.html\n"
		    "tracewax export --sandbox ci --strict -o ci.bundle\n"
		    "tracewax export --person ada@example.com --person 'Ada King' -o ada.csv\n"
		    "tracewax export case.bundle --trust log.trust -o case.csv",
	.options = command_options,
	.bundles = true,
	.filters = true,
	.several_logs = true,
	.no_access_record = true,
	.run = run,
};
