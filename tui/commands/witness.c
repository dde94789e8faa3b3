/* `witness`: cosign the checkpoints of other logs, or have this one cosigned. */
#include <inttypes.h>
#include <signal.h>

#include "logd/store/attestations.h"
#include "logd/witness/add_witness.h"
#include "logd/witness/server.h"
#include "logd/witness/submit.h"
#include "replay/session/catalog.h"
#include "schema/base/file.h"
#include "schema/base/text.h"
#include "schema/codec/json_write.h"
#include "tui/cli/commands.h"
#include "tui/cli/output.h"
#include "tui/cli/verbs.h"
#include "tui/print/json.h"

static bool open_cosigner(const struct call *call, struct cosigner *cosigner, struct err *err)
{
	const char *given = call_value(call, "dir");
	char *dir = given ? mem_printf("%s", given) : mem_printf("%s/" COSIGNER_DIR, call->log);
	bool ok = cosigner_open(cosigner, dir, call_value(call, "name"), err);

	free(dir);
	return ok;
}

static enum status print_key(const struct call *call)
{
	struct cosigner cosigner = {0};
	struct buf out = {0};
	struct err err;
	bool ok = open_cosigner(call, &cosigner, &err);

	if (ok && call_flag(call, "json")) {
		buf_add_byte(&out, '{');
		json_put_string(&out, "witness", slice_str(signer_vkey(cosigner.signer)->name));
		json_put_vkey(&out, "key", signer_vkey(cosigner.signer));
		buf_add_str(&out, "}\n");
	} else if (ok) {
		vkey_format(signer_vkey(cosigner.signer), &out);
		buf_add_byte(&out, '\n');
	}
	output_flush_lines(&out);
	cosigner_close(&cosigner);
	buf_free(&out);
	return ok ? STATUS_DONE : fail(&err);
}

static enum status serve(const struct call *call)
{

	struct cosigner cosigner = {0};
	struct witness_server server = {.cosigner = &cosigner, .tell = say_text};
	int signal = 0;
	const char *path = NULL;
	sigset_t stops;
	struct err err;
	bool ok =
		call_flag(call, "trust") ||
		err_set(&err, ERR_USAGE,
			"give --trust FILE for each log to witness; `tracewax witness --help` says more");

	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);
	for (size_t place = 0; ok && (path = call_next_value(call, "trust", &place));)
		ok = cosigner_add_logs(&cosigner, path, &err);
	ok = ok && open_cosigner(call, &cosigner, &err) &&
	     witness_server_start(&server, call_value(call, "listen"), &err);
	if (ok)
		sigwait(&stops, &signal);
	witness_server_stop(&server);
	cosigner_close(&cosigner);
	return ok ? STATUS_DONE : fail(&err);
}

static enum status add(const struct call *call)
{
	const char *given = call_value(call, "policy");
	char *path = given ? mem_printf("%s", given) : attestations_own_policy(call->log);
	struct err err;
	bool ok = (given || store_exists(call->log) ||
		   err_set(&err, ERR_MISSING, "there is no log in %s; `tracewax init` makes one",
			   call->log)) &&
		  witness_add_to_policy(path, call_value(call, "name"), call->args.items[1],
					call->args.items[2], &err);

	if (ok)
		say("added to %s; %s", path,
		    given ? "`tracewax verify --policy` reads that"
			  : "whatever writes the log submits to it from its next start, and `tracewax witness submit` now");
	free(path);
	return ok ? STATUS_DONE : fail(&err);
}

static void add_status(struct buf *out, const char *name, const struct witness_state *state,
		       bool json)
{
	bool cosigned = state->status == WITNESS_COSIGNED;

	if (json) {
		buf_add_byte(out, '{');
		json_put_string(out, "witness", slice_str(name));
		json_put_count(out, "cosigned", state->cosigned);
		json_put_bool(out, "ahead", state->status >= WITNESS_CLAIMS_AHEAD);
		if (!cosigned)
			json_put_string(out, "why", slice_str(state->why.text));
		buf_add_str(out, "}\n");
		return;
	}
	text_escape(out, slice_str(name));
	if (cosigned) {
		buf_printf(out, ": cosigned %s\n", text_amount(state->cosigned, "record").text);
		return;
	}
	buf_add_str(out,
		    state->status >= WITNESS_CLAIMS_AHEAD ? ": AHEAD OF THE LOG: " : ": FAILED: ");
	text_escape(out, slice_str(state->why.text));
	buf_add_byte(out, '\n');
}

/* The writer refuses a log that is behind its pin before any witness can say so. */
static bool is_unsound(const char *log)
{
	struct catalog *catalog = NULL;
	struct err err;
	bool unsound = false;

	if (catalog_open(log, &catalog, &err) && catalog_begin(catalog, &err)) {
		unsound = catalog->fault.kind != ERR_NONE;
		catalog_end(catalog);
	} else {
		unsound = err.kind == ERR_DAMAGED;
	}
	catalog_close(catalog);
	return unsound;
}

static enum status submit(const struct call *call)
{
	struct submitter *submitter = NULL;
	struct writer *writer = NULL;
	enum witness_status worst = WITNESS_COSIGNED;
	struct buf out = {0};
	struct err err;
	if (!writer_open(call->log, &writer, &err)) {
		enum status status = fail(&err);

		return is_unsound(call->log) ? STATUS_NO : status;
	}
	bool ok = submitter_open(call->log, call_value(call, "policy"), &submitter, &err) &&
		  (submitter ||
		   err_set(&err, ERR_USAGE,
			   "the log has no witnesses; `tracewax witness add KEY URL` adds one")) &&
		  submitter_round(submitter, &err) && writer_begin(writer, &err) &&
		  save_cosignatures(writer, &submitter->unsaved, &err) &&
		  writer_commit(writer, &err);

	for (size_t i = 0; ok && i < submitter->policy.names.len; i++) {
		if (submitter->states[i].status == WITNESS_NOT_ASKED)
			continue;
		add_status(&out, submitter->policy.names.items[i].name, &submitter->states[i],
			   call_flag(call, "json"));
		worst = MAX(worst, submitter->states[i].status);
	}
	output_flush_now(&out);
	buf_free(&out);
	ok = ok && (worst >= WITNESS_CLAIMS_AHEAD || submitter_witnessed(submitter) ||
		    err_set(&err, ERR_SYSTEM, "no quorum of witnesses cosigned"));
	submitter_close(submitter);
	writer_close(writer);
	if (!ok)
		return fail(&err);
	if (worst >= WITNESS_CLAIMS_AHEAD)
		return STATUS_NO;
	return worst == WITNESS_FAILED ? STATUS_CAVEAT : STATUS_DONE;
}

static enum status run(struct call *call)
{
	const struct verb verbs[] = {
		{"serve", 0, WORDS("trust", "listen", "dir", "name"), serve},
		{"key", 0, WORDS("dir", "name"), print_key},
		{"add", 2, WORDS("name", "policy"), add},
		{"submit", 0, WORDS("policy"), submit},
		{0},
	};

	return verbs_run(call, verbs, "serve");
}

static const struct option command_options[] = {
	{"trust", "FILE", .help = "The trust file of a log to witness, or a policy of logs",
	 .repeats = true},
	{"listen", "HOST:PORT", .help = "Default " WITNESS_DEFAULT_LISTEN},
	{"dir", "DIR", .help = "Its key and state (default: " COSIGNER_DIR "/ in --log)"},
	{"name", "NAME", .help = "The name of a new key, or of the witness to add"},
	{"policy", "FILE", .help = "Use this policy file instead of the log's own"},
	OPTION_JSON,
	{0},
};

const struct command command_witness = {
	.name = "witness",
	.group = GROUP_PROVE,
	.summary = "Cosign the checkpoints of other logs, or have this one cosigned",
	.usage =
		"[serve] --trust FILE... [--listen HOST:PORT] [--dir DIR]\nkey [--dir DIR]\nadd KEY URL [--name NAME]\nsubmit",
	.description =
		"A witness cosigns a log's checkpoints, and only ones that continue the last. It\n"
		"sees sizes and hashes, never a record. It speaks C2SP tlog-witness.\n\n"
		"On the witness's machine:\n"
		"  serve   runs it until SIGTERM, and makes its key the first time\n"
		"  key     prints its public key\n"
		"On the log's:\n"
		"  add     names a witness in DIR/" OWN_POLICY_FILE
		", which `tracewax serve` uses\n"
		"  submit  gets cosignatures now. Exits 1 if a witness or the pin is ahead of\n"
		"          the log, 2 without a quorum, and 3 if some failed",
	.examples = "tracewax witness --trust agents.trust --listen 0.0.0.0:7380\n"
		    "tracewax witness add \"$(ssh vault tracewax witness key)\" http://vault:7380\n"
		    "tracewax witness submit",
	.options = command_options,
	.max_args = 3,
	.run = run,
};
