#include <stdlib.h>

#include "logd/writer/keys.h"
#include "logd/writer/locked_key.h"
#include "schema/base/file.h"
#include "tui/cli/authority.h"
#include "tui/cli/commands.h"

static bool rotate(const struct call *call, struct err *err)
{
	struct writer *writer = NULL;
	bool ok = writing_open(call, false, &writer, err) && writer_begin(writer, err) &&
		  writer_rotate(writer, err);

	if (ok)
		say("record %" PRIu64
		    " hands over to a new epoch key, and the old one is destroyed",
		    writer_size(writer) - 1);
	writing_close(writer);
	return ok;
}

static bool revoke(const struct call *call, struct err *err)
{
	struct authority authority = {0};
	struct writer *writer = NULL;
	uint64_t from = 0;
	bool ok = (call_flag(call, "from") ||
		   err_set(err, ERR_USAGE,
			   "give --from RECORD, the first that an intruder could have written")) &&
		  call_count(call, "from", &from, err) && authority_load(&authority, call, err) &&
		  writer_revoke(call->log, &from, &authority.warrant, &writer, err);

	if (ok)
		say("revoked the epoch key and put a new one in its place; `verify` now warns of the "
		    "records from %" PRIu64 " up to this",
		    from);
	writing_close(writer);
	authority_free(&authority);
	return ok;
}

static bool protect(const struct call *call, struct err *err)
{
	const char *path = call_value(call, "output");
	struct authority authority = {0};
	struct buf passphrase = {0};
	struct buf locked = {0};
	bool ok = authority_load_key(&authority, call, err) &&
		  (!path || !file_exists(path) ||
		   err_set(err, ERR_USAGE, "%s exists already", path)) &&
		  passphrase_get(call, true, &passphrase, err) &&
		  locked_key_seal(authority.key, buf_slice(&passphrase), &locked, err);
	char *draft = ok && !path ? mem_printf("%s.locked", authority.path) : NULL;

	/* The locked copy is durable before the plain one is overwritten. */
	ok = ok && file_replace(path ? path : draft, buf_slice(&locked), 0600, err) &&
	     keys_destroy(authority.path, draft, err);
	if (ok)
		say("the authority key is now in %s alone, under its passphrase",
		    path ? path : authority.path);
	free(draft);
	buf_wipe(&passphrase);
	buf_free(&locked);
	authority_free(&authority);
	return ok;
}

static enum status run(struct call *call)
{
	static const struct {
		const char *name;
		bool (*act)(const struct call *call, struct err *err);
	} actions[] = {{"rotate", rotate}, {"revoke", revoke}, {"protect", protect}};
	struct err err;

	for (size_t i = 0; i < COUNT_OF(actions); i++)
		if (strcmp(call->args.items[0], actions[i].name) == 0)
			return actions[i].act(call, &err) ? STATUS_DONE : fail(&err);
	say("key takes `rotate`, `revoke` or `protect`, not \"%s\"", call->args.items[0]);
	return STATUS_TROUBLE;
}

const struct command command_key = {
	.name = "key",
	.group = GROUP_UPKEEP,
	.summary = "Rotate or revoke the epoch key, or lock the authority key",
	.usage = "rotate\nrevoke --from RECORD --reason TEXT\nprotect [-o FILE]",
	.description =
		"rotate   closes the epoch and destroys its key, so that a later thief cannot\n"
		"         rewrite it. That also happens by itself once a day.\n"
		"revoke   replaces a stolen or lost epoch key by the authority's order.\n"
		"protect  puts the authority key under a passphrase, and can move it.",
	.examples = "tracewax key rotate\n"
		    "tracewax key protect -o /mnt/usb/authority.key\n"
		    "tracewax key revoke --from 9120 --reason 'host breached' --authority a.key",
	.options =
		(const struct option[]){
			{.name = "from",
			 .value = "RECORD",
			 .help = "The first that an intruder could have written"},
			{.name = "output",
			 .letter = 'o',
			 .value = "FILE",
			 .help = "Where to move the locked key"},
			OPTION_REASON,
			OPTION_AUTHORITY,
			OPTION_PASSPHRASE,
			{0},
		},
	.min_args = 1,
	.max_args = 1,
	.run = run,
};
