/* `erase`: erase a session, a step or a text; the log still verifies. */
#include <stdio.h>
#include <unistd.h>

#include "tui/cli/commands.h"
#include "tui/cli/masking.h"
#include "tui/common/authority_key.h"
#include "tui/common/certify.h"
#include "tui/common/log_reader.h"
#include "tui/common/output_path.h"
#include "tui/common/person_option.h"
#include "tui/print/erasure.h"
#include "tui/print/json.h"

static bool make_plan(struct catalog *catalog, const struct call *call,
		      struct data_subject *subject, struct erase_plan *plan, struct err *err)
{
	const struct needle *needle = &subject->needle;
	const char *session = call_value(call, "session");
	struct reference reference = {0};

	if (catalog->fault.kind)
		return err_set(err, ERR_DAMAGED, "%s; run `tracewax verify`", catalog->fault.text);
	if (subject->person.identifiers.len)
		return plan_subject(plan, catalog, subject, err);
	if (session && !reference_resolve(catalog, slice_str(session),
					  REFERENCE_EXACT | (needle->text.len ? 0 : REFERENCE_STEP),
					  &reference, err))
		return err_wrap(err, "erase takes a whole name or @ID");
	if (needle->text.len)
		return plan_text(plan, catalog, reference.session, needle, err);
	return reference.step ? plan_step(plan, catalog, reference.session, reference.step, err)
			      : plan_session(plan, catalog, reference.session, err);
}

static bool preview(const struct call *call, struct data_subject *subject, struct erase_plan *plan,
		    struct err *err)
{
	struct catalog *catalog = NULL;
	struct buf out = {0};
	bool ok = catalog_open(call->log, &catalog, err) && catalog_begin(catalog, err) &&
		  make_plan(catalog, call, subject, plan, err);

	catalog_close(catalog);
	if (ok && plan->records.len && !call_flag(call, "json"))
		erasure_add_plan(&out, plan);
	output_flush_now(&out);
	ranges_format(&plan->out_of_reach, &out);
	if (ok && out.len)
		say("WARNING: the text stays in record %s: keys, orders and senders in use cannot be erased",
		    buf_str(&out));
	if (ok && plan->other_case.len)
		say("WARNING: this leaves %s with the text in another case; add -i to erase those too",
		    text_amount(ranges_count(&plan->other_case), "record").text);
	if (ok && plan->early && !plan->hold)
		say("WARNING: this erasure is early, so `tracewax verify` will exit 3 until you acknowledge it, and an export that may cover these sessions always will");
	buf_free(&out);
	return ok;
}

/* With --json the plan has not been shown yet, so nobody is asked. */
static bool confirmed(const struct call *call)
{
	struct buf answer = {0};
	struct slice reason;
	struct err err;

	if (!authority_read_reason(call, &reason, &err)) {
		say("nothing was erased; %s", err.text);
		return false;
	}
	bool yes =
		call_flag(call, "yes") ||
		(!call_flag(call, "json") &&
		 terminal_ask("This cannot be undone. Type \"erase\" to go on: ", true, &answer) &&
		 slice_is(buf_slice(&answer), "erase"));

	buf_free(&answer);
	if (!yes)
		say("nothing was erased; add --yes to go ahead");
	return yes;
}

static enum status erase(const struct call *call, const struct data_subject *subject,
			 const struct erase_plan *plan, struct erasure_outcome *ret)
{
	const struct needle *needle = &subject->needle;
	struct buf secret = {0};
	struct authority authority = {0};
	struct writer *writer = NULL;
	struct err err;
	char uid[32];
	bool ok = authority_load(&authority, call, &err) &&
		  log_writer_open(call, false, &writer, &err);

	/* The order stays for good, so it must not name the very person who is being erased. */
	snprintf(uid, sizeof(uid), "uid %u", getuid());
	if (needle->text.len && needle_in(needle, authority.issuer.by))
		authority.issuer.by = slice_str(uid);
	buf_add(&secret, needle->text);
	for (size_t i = 0; i < subject->person.identifiers.len; i++) {
		buf_add_byte(&secret, 0);
		buf_add(&secret, subject->person.identifiers.items[i]);
	}
	ok = ok && erasure_order(writer, &plan->records, buf_slice(&secret), &authority.issuer,
				 &ret->order, &err);
	enum status status = ok ? finish_erasures(writer) : fail(&err);

	if (status == STATUS_DONE)
		say("erased from this log; backups, snapshots, past exports and the imported files are unchanged, so delete those yourself");
	if (status == STATUS_CAVEAT)
		say("then `tracewax erase --certify %" PRIu64 "` gives its certificate",
		    ret->order);
	ok = status != STATUS_DONE || certify_erasure(writer, ret->order, &ret->certificate, &err);
	log_writer_close(writer);
	if (!ok || (ret->certificate && !certify_write_file(call, ret->certificate, &err)))
		status = fail(&err);
	if (ret->order && plan->early)
		say("if `tracewax verify` names no other doubt, acknowledge this one with `tracewax trust --acknowledge %" PRIu64
		    "`",
		    ret->order);
	ret->complete = status == STATUS_DONE;
	buf_free(&secret);
	authority_free(&authority);
	return status;
}

static bool check_certificate_path(const struct call *call, struct err *err)
{
	const char *path = call_value(call, "certificate");

	return !path || check_output_path(call, path, err);
}

static enum status certify(const struct call *call)
{
	struct writer *writer = NULL;
	uint64_t order = 0;
	uint64_t seq = 0;
	struct err err;
	bool ok = call_allows(call, "--certify", WORDS("certify", "certificate", "force"), &err) &&
		  call_count(call, "certify", &order, &err) && check_certificate_path(call, &err) &&
		  log_writer_open_no_upkeep(call, false, &writer, &err) &&
		  certify_erasure(writer, order, &seq, &err);

	log_writer_close(writer);
	if (!ok || !certify_write_file(call, seq, &err))
		return fail(&err);
	print_json_count(call, "certificate", seq);
	return STATUS_DONE;
}

static enum status finish(const struct call *call)
{
	struct writer *writer = NULL;
	struct buf out = {0};
	struct err err;
	bool ok = call_allows(call, "--finish", WORDS("finish"), &err) &&
		  writer_open(call->log, &writer, &err);
	enum status status = ok ? finish_erasures(writer) : fail(&err);

	if (status == STATUS_DONE)
		say("every erasure is complete");
	if (status != STATUS_TROUBLE && call_flag(call, "json"))
		buf_printf(&out, "{\"complete\":%s}\n", status == STATUS_DONE ? "true" : "false");
	output_finish(&out);
	log_writer_close(writer);
	return status;
}

static enum status list(const struct call *call)
{
	struct reader reader = {0};
	struct terms terms = {0};
	struct err err;
	bool ok = call_allows(call, "--list", WORDS("list"), &err) &&
		  authority_read_terms(&reader, call, &terms, &err);

	for (size_t i = 0; ok && i < terms.removals.len; i++)
		erasure_add_past(&reader.out, &terms.removals.items[i], call_flag(call, "json"));
	if (ok && !terms.removals.len && !call_flag(call, "json"))
		say("no erasure is on record");
	terms_free(&terms);
	return reader_finish(&reader, ok, &err);
}

static enum status check(const struct call *call)
{
	struct authority authority = {0};
	struct erased_file file = {0};
	struct reader reader = {0};
	struct err err;
	bool ok = call_allows(call, "--check", WORDS("check", "authority", "passphrase-file"),
			      &err) &&
		  authority_load_key(&authority, call, &err) && reader_open(&reader, call, &err) &&
		  erased_file_find(reader.catalog, call_value(call, "check"), authority.key, &file,
				   &err);

	if (ok)
		erasure_add_check(&reader.out, &file, call_flag(call, "json"));
	authority_free(&authority);
	const enum status status = reader_finish(&reader, ok, &err);

	return status == STATUS_DONE && !file.record ? STATUS_NO : status;
}

static bool read_request(const struct call *call, struct data_subject *subject, struct err *err)
{
	struct needle *ret = &subject->needle;
	struct slice text = slice_str(call_value(call, "text"));
	unsigned flags = (call_flag(call, "ignore-case") ? PATTERN_ANY_CASE : 0U) |
			 (call_flag(call, "case-sensitive") ? PATTERN_EXACT_CASE : 0U);

	if (call_flag(call, "person"))
		return call_allows(call, "--person",
				   WORDS("person", "yes", "dry-run", "certificate", "force",
					 WARRANT_NAMES),
				   err) &&
		       subject_read_option(subject, call, err);
	if (!text.len && !call_flag(call, "session"))
		return err_set(
			err, ERR_USAGE,
			"erase needs --session SESSION[:STEP] or --text TEXT, or --person ID");
	if (!text.len)
		return !flags ||
		       err_set(err, ERR_USAGE, "--ignore-case and --case-sensitive need --text");
	return call_either(call, "ignore-case", "case-sensitive", err) &&
	       needle_start(ret, text, flags, err) &&
	       (!needle_in(ret, slice_str(call_value(call, "reason"))) ||
		err_set(err, ERR_USAGE,
			"the reason stays in the log for good, so it must not hold the text to be erased"));
}

static enum status act_on_plan(const struct call *call, const struct data_subject *subject,
			       const struct erase_plan *plan)
{
	struct erasure_outcome outcome = {0};
	bool wanted = plan->records.len && !plan->hold && !call_flag(call, "dry-run");
	enum status status = plan->records.len ? STATUS_DONE : STATUS_NO;

	if (status == STATUS_NO)
		say("there is nothing to erase");
	if (plan->hold) {
		say("none of this can be erased while hold %" PRIu64
		    " (%.*s) is in force; `tracewax hold release %" PRIu64 "` lifts it",
		    plan->hold, SLICE_FMT(slice_head(plan->hold_reason, 200)), plan->hold);
		status = STATUS_TROUBLE;
	}
	if (wanted)
		status = confirmed(call) ? erase(call, subject, plan, &outcome) : STATUS_TROUBLE;
	if (call_flag(call, "json"))
		erasure_print_json(plan, outcome);
	bool left = plan->out_of_reach.len ||
		    (plan->other_case.len && !call_flag(call, "case-sensitive"));

	return outcome.complete && left ? STATUS_CAVEAT : status;
}

static enum status run(struct call *call)
{
	struct data_subject subject = {0};
	struct erase_plan plan = {.progress = progress_show};
	struct err err;

	if (call_flag(call, "finish"))
		return finish(call);
	if (call_flag(call, "list"))
		return list(call);
	if (call_flag(call, "check"))
		return check(call);
	if (call_flag(call, "certify"))
		return certify(call);
	bool ok = read_request(call, &subject, &err) && check_certificate_path(call, &err) &&
		  preview(call, &subject, &plan, &err);
	enum status status = ok ? act_on_plan(call, &subject, &plan) : fail(&err);

	plan_free(&plan);
	subject_free(&subject);
	return status;
}

static const struct option command_options[] = {
	{"session", "SESSION", .help = "Erase it; with :STEP, that step and its repeats"},
	{"text", "TEXT", .help = "Erase the records that contain it, even encoded"},
	OPTION_PERSON("Erase their sessions, and what names them; may repeat"),
	{"ignore-case", .help = "Case never matters", .letter = 'i'},
	{"case-sensitive", .help = "Case always matters", .letter = 's'},
	OPTION_REASON,
	OPTION_AUTHORITY,
	OPTION_PASSPHRASE,
	{"yes", .help = "Do not ask for confirmation"},
	{"dry-run", .help = "Only show what would be erased"},
	OPTION_CERTIFICATE,
	OPTION_FORCE,
	{"certify", "N", .help = "Give a certificate for the erasure in that record"},
	{"list", .help = "List past erasures"},
	{"check", "FILE", .help = "Tell whether this is an erased export's or import's file"},
	{"finish", .help = "Complete erasures that a crash or a reader delayed"},
	OPTION_REVEAL,
	OPTION_JSON,
	{0},
};

const struct command command_erase = {
	.name = "erase",
	.group = GROUP_UPKEEP,
	.summary = "Erase a session, a text or a person's data; the log still verifies",
	.usage =
		"--session SESSION[:STEP] --reason TEXT [--yes]\n--text TEXT --reason TEXT [--yes]\n"
		"--person ID... --reason TEXT [--certificate FILE] [--yes]\n"
		"--list | --finish | --check FILE | --certify N",
	.description =
		"Shows which records would be erased, then destroys their contents. This needs\n"
		"the authority key, which signs the order. The log still verifies, old\n"
		"checkpoints and proofs stay valid, and each erased step says when and why it\n"
		"was erased. SESSION is a whole name or @ID. As in `search`, case matters only\n"
		"if TEXT has a capital letter. A call that contains TEXT takes its result along.\n"
		"It ends with a certificate: what went, what remains, and which copies held it.",
	.examples =
		"tracewax erase --session run-7 --reason 'request 2026-114' --yes\n"
		"tracewax erase --text ada@example.com --dry-run\n"
		"tracewax erase --person ada@example.com --reason 'request 7' --certificate 7.crt\n"
		"tracewax erase --session run-7:12 --reason 'leaked key' --authority /mnt/a.key",
	.options = command_options,
	.run = run,
};
