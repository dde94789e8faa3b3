/* `import`: record files, folders or standard input. */
#include <stdlib.h>
#include <unistd.h>

#include "logd/ingest/folders.h"
#include "logd/ingest/follow.h"
#include "logd/ingest/import_path.h"
#include "logd/ingest/sensor_rejoin.h"
#include "schema/base/file.h"
#include "schema/base/timestamp.h"
#include "tui/cli/commands.h"
#include "tui/cli/masking.h"
#include "tui/cli/signals.h"
#include "tui/common/log_writer.h"

#define NOTICES_SHOWN 20
#define REPORT_EVERY (10 * TIME_SECOND)

struct import_report {
	uint64_t notices, skips, misread;
	uint64_t reported; /* records, by the last word of a follower */
	int64_t next_report;
};

static void on_notice(void *context, const char *path, uint64_t line, const char *text)
{
	struct import_report *report = context;

	if (++report->notices <= NOTICES_SHOWN)
		say("%s:%" PRIu64 ": %s", path, line, text);
	else if (report->notices == NOTICES_SHOWN + 1)
		say("more such lines follow, and are only counted");
}

static void on_file_done(void *context, const struct import_file *file)
{
	struct import_report *report = context;

	if (import_is_misread(file) && ++report->misread <= NOTICES_SHOWN)
		say("%s: %s of its records are not in the format %s; they are kept and searchable, but make no messages or calls",
		    file->path, text_count(file->counts.foreign).text, file->adapter->name);
	if (file->outcome == IMPORT_FAILED)
		say("%s: %s", file->path, file->cause);
	else if (file->outcome == IMPORT_SKIPPED && ++report->skips <= NOTICES_SHOWN)
		say("%s: skipped: %.*s", file->path,
		    SLICE_FMT(slice_trim(slice_of(file->cause, strcspn(file->cause, "(")))));
}

static void on_progress(void *context, const char *path, uint64_t done, uint64_t size)
{
	(void)context;
	progress_show(path, done, size);
}

static void on_caught_up(void *context, uint64_t accepted)
{
	struct import_report *report = context;

	progress_clear();
	if (report->next_report &&
	    (accepted == report->reported || time_monotonic() < report->next_report))
		return;
	say("%s so far; waiting for more", text_amount(accepted, "new record").text);
	report->reported = accepted;
	report->next_report = time_monotonic() + REPORT_EVERY;
}

static void on_polling(void *context, const char *path, const char *cause)
{
	(void)context;
	say("%s: %s, so this path and any others like it are checked for changes at intervals",
	    path, cause);
}

static void add_count(struct buf *out, uint64_t count, const char *what)
{
	if (count)
		buf_printf(out, ", %s %s", text_count(count).text, what);
}

static void put_discovered(struct buf *out, const struct discovery *discovery)
{
	const char *comma = "";

	json_put_key(out, "found");
	buf_add_byte(out, '[');
	for (size_t i = 0; i < discovery->places.len; i++) {
		const struct discovered *found = &discovery->places.items[i];

		if (!found->files)
			continue;
		buf_printf(out, "%s{", comma);
		json_put_string(out, "agent", slice_str(found->place->agent));
		json_put_string(out, "path", slice_str(found->folder));
		json_put_count(out, "files", found->files);
		json_put_count(out, "bytes", found->bytes);
		buf_add_byte(out, '}');
		comma = ",";
	}
	buf_add_byte(out, ']');
}

static void print_summary(const struct import *import, bool json)
{
	const struct ingest_counts *counts = &import->counts;
	struct buf out = {0};

	if (json) {
		buf_add_byte(&out, '{');
		json_put_count(&out, "files", import->files);
		json_put_count(&out, "skipped", import->skipped);
		json_put_count(&out, "failed", import->failed);
		json_put_count(&out, "accepted", counts->accepted);
		json_put_count(&out, "duplicates", counts->duplicates);
		json_put_count(&out, "unparsed", counts->unparsed);
		json_put_count(&out, "conflicts", counts->conflicts);
		json_put_count(&out, "refused", counts->refused);
		json_put_count(&out, "erased", counts->erased);
		if (import->discovery)
			put_discovered(&out, import->discovery);
		buf_add_str(&out, "}\n");
	} else if (import->files || counts->accepted) {
		buf_printf(&out, "Imported %s from %s (%s)",
			   text_amount(counts->accepted, "new record").text,
			   text_amount(import->files, "file").text, text_bytes(import->bytes).text);
		add_count(&out, counts->unparsed, "of them unparsed");
		add_count(&out, counts->conflicts, "of them in conflict");
		add_count(&out, counts->duplicates, "already in the log");
		add_count(&out, counts->erased, "left out as erased");
		add_count(&out, counts->refused, "refused");
		add_count(&out, import->rejoined,
			  "of sensors' earlier records joined to these runs");
		add_count(&out, import->skipped,
			  import->skipped == 1 ? "file skipped" : "files skipped");
		add_count(&out, import->failed,
			  import->failed == 1 ? "file failed" : "files failed");
		buf_add_byte(&out, '\n');
	}
	output_finish(&out);
}

static bool check_request(const struct call *call, struct import *import, struct err *err)
{
	const char *format = call_value(call, "format");
	const char *sandbox = call_value(call, "sandbox");

	import->sender = (struct sender){.name = SLICE(SENDER_IMPORT),
					 .sandbox = slice_str(sandbox ? sandbox : SANDBOX_LOCAL),
					 .env = slice_str(call_value(call, "env"))};
	if (import->sender.sandbox.len > SESSION_NAME_MAX)
		return err_set(err, ERR_USAGE, "a sandbox's name has at most %d bytes",
			       SESSION_NAME_MAX);
	if (import->discovery && (call->args.len || format))
		return err_set(err, ERR_USAGE, "--discover takes no PATH and no --format");
	if (!import->discovery && !call->args.len)
		return err_set(err, ERR_USAGE,
			       "give a PATH, or --discover to find your agents' logs");
	import->adapter = adapter_by_name(slice_str(format));
	if (format && !import->adapter) {
		struct buf names = {0};

		adapter_list_names(&names);
		err_fill(err, ERR_USAGE, "there is no format \"%s\". The formats are: %s", format,
			 buf_str(&names));
		buf_free(&names);
		return false;
	}
	for (size_t i = 0; i < call->args.len; i++)
		if (strcmp(call->args.items[i], "-") != 0 &&
		    !file_readable(call->args.items[i], err))
			return false;
	return true;
}

static void say_where_nothing_is(const struct discovery *discovery)
{
	say("found no agent's logs; if yours are elsewhere, give their PATH. It looked in:");
	for (size_t i = 0; i < discovery->places.len; i++)
		say("  %s", discovery->places.items[i].folder);
}

static enum status status_of(const struct import *import, const struct import_report *report)
{
	bool nothing = !import->files && !import->stop;

	if (nothing && !import->failed && import->discovery) {
		say_where_nothing_is(import->discovery);
	} else if (nothing && !import->failed) {
		struct buf names = {0};

		adapter_list_names(&names);
		say("found nothing to import. The formats are: %s", buf_str(&names));
		buf_free(&names);
	}
	if (nothing || import->failed || import->counts.refused)
		return STATUS_TROUBLE;
	return import->counts.unparsed || report->misread ? STATUS_CAVEAT : STATUS_DONE;
}

static bool import_all(const struct call *call, struct import *import, struct err *err)
{
	if (import->stop) {
		say("following %s%s until Ctrl-C or SIGTERM",
		    strcmp(call->args.items[0], "-") != 0 ? call->args.items[0] : "standard input",
		    call->args.len > 1 ? " and the other paths" : "");
		return import_follow(import, call->args.items, call->args.len, err);
	}
	for (size_t i = 0; i < call->args.len; i++)
		if (!import_path(import, call->args.items[i], err))
			return false;
	return true;
}

static bool count_file(void *context, const char *path, bool in_folder, struct err *err)
{
	struct discovered *found = context;

	(void)in_folder;
	(void)err;
	found->files++;
	found->bytes += file_size(path);
	return true;
}

/* The import that follows meets the same files, and reports them. */
static void ignore_skipped(void *context, const struct import_file *file)
{
	(void)context;
	(void)file;
}

/* It comes before the log is opened, so that finding nothing makes none. */
static bool discover(struct discovery *discovery, struct import *import, bool *ret_any,
		     struct err *err)
{
	*ret_any = import->stop != NULL;
	for (size_t i = 0; i < discovery->places.len; i++) {
		struct discovered *found = &discovery->places.items[i];
		const struct folder_walk walk = {import, count_file, ignore_skipped, found};

		if (access(found->folder, F_OK) == 0 && !folders_walk(&walk, found->folder, err))
			return false;
		if (found->files)
			say("found %s: %s (%s) in %s", found->place->agent,
			    text_amount(found->files, "file").text, text_bytes(found->bytes).text,
			    found->folder);
		*ret_any |= found->files > 0;
	}
	return true;
}

static bool import_discovered(struct import *import, struct err *err)
{
	const struct discovery *discovery = import->discovery;
	LIST(char *) folders = {0};
	bool ok = true;

	for (size_t i = 0; i < discovery->places.len; i++)
		if (import->stop || access(discovery->places.items[i].folder, F_OK) == 0)
			*LIST_PUSH(&folders) = discovery->places.items[i].folder;
	if (import->stop) {
		say("following every agent's logs, also those that appear later, until Ctrl-C or SIGTERM");
		ok = import_follow(import, folders.items, folders.len, err);
	}
	for (size_t i = 0; ok && !import->stop && i < folders.len; i++)
		ok = import_path(import, folders.items[i], err);
	free(folders.items);
	return ok;
}

static enum status run(struct call *call)
{
	struct import_report report = {0};
	struct import import = {.notice = on_notice,
				.file_done = on_file_done,
				.progress = on_progress,
				.caught_up = on_caught_up,
				.polling = on_polling,
				.context = &report};
	const int64_t started = time_now();
	struct discovery discovery = {0};
	bool any = true;
	struct err err;

	if (call_flag(call, "discover")) {
		discovery_start(&discovery);
		import.discovery = &discovery;
	}
	if (call_flag(call, "follow")) {
		import.stop = &signals_stop_asked;
		signals_catch_stop();
	}
	bool ok = check_request(call, &import, &err) &&
		  (!import.discovery || discover(&discovery, &import, &any, &err));

	if (ok && any)
		ok = log_writer_open(call, true, &import.writer, &err) &&
		     (import.discovery ? import_discovered(&import, &err)
				       : import_all(call, &import, &err)) &&
		     sensor_rejoin(&import, started, &err);
	log_writer_close(import.writer);
	if (ok)
		print_summary(&import, call_flag(call, "json"));
	enum status status = ok ? status_of(&import, &report) : fail(&err);

	discovery_free(&discovery);
	return status;
}

static const struct option command_options[] = {
	{"discover", .help = "Find the logs of your agents in their usual places"},
	{"format", "FORMAT", .help = "Use this format instead of detecting it",
	 .list = adapter_list_names},
	OPTION_FOLLOW("Go on reading as files grow, rotate and appear"),
	{"sandbox", "NAME", .help = "The sandbox that they ran in (default local)"},
	{"env", "NAME", .help = "Their environment, such as dev or prod"},
	OPTION_REVEAL,
	OPTION_JSON,
	{0},
};

const struct command command_import = {
	.name = "import",
	.group = GROUP_RECORD,
	.summary = "Record the logs that agents have written",
	.usage = "--discover\nPATH...",
	.description =
		"Adds agents' logs to the signed log, detecting each file's format. JSON may\n"
		"have any layout, and may be UTF-16 or compressed with gzip, Zstandard or zip.\n"
		"Importing again adds only what is new. A line that cannot be read is kept as\n"
		"\"unparsed\", and the exit status is then 3.",
	.examples = "tracewax import --discover\n"
		    "tracewax import ~/.claude/projects\n"
		    "tracewax import --follow ~/.codex/sessions\n"
		    "my-agent | tracewax import - --format events",
	.options = command_options,
	.max_args = ANY_NUMBER,
	.run = run,
};
