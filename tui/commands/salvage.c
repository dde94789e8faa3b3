/* `salvage`: copy the intact records of a damaged log into a new one. */
#include "replay/erase/salvage.h"
#include "schema/codec/json_write.h"
#include "tui/cli/commands.h"
#include "tui/cli/masking.h"
#include "tui/common/anchor_options.h"
#include "tui/common/log_writer.h"
#include "tui/print/json.h"

#define MOVES_SHOWN 10

static void add_moves(const struct salvage *salvage, struct buf *out)
{
	if (salvage->copy.moved.len)
		buf_add_str(out, "moved\tinto the sandbox \"" SALVAGED_SANDBOX
				 "\", since the record that gave each one's own is lost:\n");
	for (size_t i = 0; i < MIN(salvage->copy.moved.len, MOVES_SHOWN); i++) {
		const struct moved_session *moved = &salvage->copy.moved.items[i];

		buf_printf(out, "\t@%" PRIu64 " ", moved->id);
		text_clip(out, moved->name, 60);
		if (moved->sandbox.len)
			buf_add_str(out, ", which the old index had in ");
		text_clip(out, moved->sandbox, 60);
		buf_add_byte(out, '\n');
	}
	if (salvage->copy.moved.len > MOVES_SHOWN)
		buf_printf(out, "\tand %zu more (see --json)\n",
			   salvage->copy.moved.len - MOVES_SHOWN);
}

static void put_moves(const struct salvage *salvage, struct buf *out)
{
	buf_add_str(out, ",\"moved\":[");
	for (size_t i = 0; i < salvage->copy.moved.len; i++) {
		json_add_comma(out);
		buf_add_byte(out, '{');
		json_put_count(out, "id", salvage->copy.moved.items[i].id);
		json_put_string(out, "session", salvage->copy.moved.items[i].name);
		json_put_string(out, "old_sandbox", salvage->copy.moved.items[i].sandbox);
		buf_add_byte(out, '}');
	}
	buf_add_byte(out, ']');
}

static void add_later(const struct salvage_copy *copy, struct buf *out)
{
	if (!copy->later.dir)
		return;
	buf_add_str(out, "orders\ttaken from ");
	text_escape(out, slice_str(copy->later.dir));
	buf_printf(out, ", with %" PRIu64 " later erasure%s\n", copy->later_erasures,
		   plural(copy->later_erasures));
	if (copy->later.unrestored)
		buf_printf(out, "not copied\t%s of sessions, which only that log has\n",
			   text_amount(copy->later.unrestored, "later record").text);
}

static void print_result(const struct salvage *salvage, const char *dir)
{
	struct buf lines = {0};
	struct buf out = {0};

	buf_printf(&out, "Salvaged %s records into ", text_count(salvage->copy.copied).text);
	text_escape(&out, slice_str(dir));
	buf_add_byte(&out, '\n');
	buf_add_str(&lines,
		    salvage->lost.len ? "lost\trecords " : "lost\tnothing, as far as is known");
	ranges_format(&salvage->lost, &lines);
	if (salvage->copy.sessions_affected)
		buf_printf(&lines, "; %" PRIu64 " surviving sessions carry a note of it",
			   salvage->copy.sessions_affected);
	buf_add_byte(&lines, '\n');
	add_moves(salvage, &lines);
	add_later(&salvage->copy, &lines);
	report_add_problems(&salvage->report, FOR_OWNER, &lines);
	buf_printf(&lines,
		   "signer\t%s, which is new: give verifiers the new output of `tracewax trust`\n",
		   vkey_label(&salvage->copy.trust.identity).text);
	if (salvage->copy.senders_revoked)
		buf_printf(&lines, "senders\t%" PRIu64 " %s\n", salvage->copy.senders_revoked,
			   salvage->copy.any_lost
				   ? "need new tokens, since a revocation may be lost"
				   : "revoked, as they were later");
	if (salvage->copy.holds_renewed)
		buf_printf(&lines, "holds\t%" PRIu64 " placed again\n",
			   salvage->copy.holds_renewed);
	if (salvage->copy.had_retention)
		buf_printf(&lines, "retention\t%s\n",
			   salvage->copy.retention_renewed
				   ? "carried over"
				   : "not carried over, since a hold may be missing; set it again");
	buf_add_str(&lines,
		    "old log\tunchanged; keep it, since only it holds the old signatures\n");
	output_columns(&out, buf_slice(&lines));
	output_finish(&out);
	buf_free(&lines);
}

static void print_json(const struct salvage *salvage, const char *dir)
{
	struct buf out = {0};

	buf_add_byte(&out, '{');
	json_put_string(&out, "log", slice_str(dir));
	json_put_count(&out, "copied", salvage->copy.copied);
	json_put_count(&out, "lost", ranges_count(&salvage->lost));
	json_put_ranges(&out, "lost_ranges", &salvage->lost);
	report_put_problems(&salvage->report, &out);
	json_put_count(&out, "sessions_affected", salvage->copy.sessions_affected);
	put_moves(salvage, &out);
	json_put_count(&out, "senders_revoked", salvage->copy.senders_revoked);
	json_put_count(&out, "holds_renewed", salvage->copy.holds_renewed);
	json_put_bool(&out, "had_retention", salvage->copy.had_retention);
	json_put_bool(&out, "retention_renewed", salvage->copy.retention_renewed);
	json_put_bool(&out, "orders_complete", !salvage->copy.later.gap.kind);
	if (salvage->copy.later.dir)
		json_put_string(&out, "orders_from", slice_str(salvage->copy.later.dir));
	json_put_count(&out, "later_erasures", salvage->copy.later_erasures);
	json_put_count(&out, "not_copied", salvage->copy.later.unrestored);
	json_put_vkey(&out, "identity", &salvage->copy.trust.identity);
	buf_add_str(&out, "}\n");
	output_finish(&out);
}

static enum status run(struct call *call)
{
	const char *dir = call->args.items[0];
	struct anchors anchors = {0};
	struct salvage salvage = {.later = call_value(call, "orders-from"),
				  .copy.progress = progress_show};
	struct err err;
	bool ok = anchors_add_pin(&anchors, call->log, &err) &&
		  anchor_options_add_files(call, &anchors, &err) &&
		  salvage_log(call->log, &anchors, dir, &salvage, &err);
	bool caveat = salvage.lost.len || salvage.report.problems.len || !anchors.identities.len ||
		      salvage.copy.later.gap.kind || salvage.copy.later.unrestored;

	if (ok) {
		(call_flag(call, "json") ? print_json : print_result)(&salvage, dir);
		advise_on_authority_key(dir);
	}
	if (ok && salvage.copy.later.gap.kind)
		say("WARNING: erasures, holds and revocations may be missing, so erased records may be back: %s. Give those orders again, or salvage anew with --orders-from DIR",
		    salvage.copy.later.gap.text);
	if (ok && !anchors.identities.len)
		say("the old log's public key was taken from the log itself, unchecked; give --trust FILE to check it");
	salvage_free(&salvage);
	anchors_free(&anchors);
	if (!ok)
		return fail(&err);
	return caveat ? STATUS_CAVEAT : STATUS_DONE;
}

static const struct option command_options[] = {
	OPTION_TRUST,
	OPTION_CHECKPOINT("A later checkpoint, to show what is missing at the end"),
	{"orders-from", "DIR", .help = "The log itself or a newer backup, for later orders"},
	OPTION_REVEAL,
	OPTION_JSON,
	{0},
};

const struct command command_salvage = {
	.name = "salvage",
	.group = GROUP_UPKEEP,
	.summary = "Copy the intact records of a damaged log into a new one",
	.usage = "DIR",
	.description =
		"Copies every record whose signature is still valid into a new log in DIR. The\n"
		"new log's first record names the old log and lists what was lost. Records keep\n"
		"their numbers, and the old log is unchanged. Erasures and holds that came after\n"
		"a backup are taken from the log itself, if it can be found. Exits 3 if anything\n"
		"was lost or wrong, or if such orders may be missing.",
	.examples = "tracewax salvage /srv/agents-2\n"
		    "tracewax salvage /srv/agents-2 --log /mnt/vault/monday --trust agents.trust",
	.options = command_options,
	.min_args = 1,
	.max_args = 1,
	.no_access_record = true,
	.run = run,
};
