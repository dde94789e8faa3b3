/* Verifying the logs of a fleet, and saying which are missing. */
#include "replay/verify/fleet.h"
#include "schema/codec/json_write.h"
#include "tui/cli/output.h"
#include "tui/common/verify_run.h"

struct fleet_run {
	struct fleet fleet;
	struct slice *origins; /* for each given option: of the one log that it is for, if any */
	struct verify_totals totals;
	uint64_t partitions;
	size_t outcomes[STATUS_CAVEAT + 1];
};

static bool list_members(struct fleet_run *run, const struct call *call, struct err *err)
{
	if (call->args.len)
		return err_set(err, ERR_USAGE, "give %s or several --log, not both",
			       call->args.items[0]);
	for (size_t i = 0; i < call->logs.len; i++)
		fleet_add(&run->fleet, call->logs.items[i]);
	for (size_t i = 0; i < call->given.len; i++) {
		const struct given *given = &call->given.items[i];
		bool is_trust = strcmp(given->option->name, "trust") == 0;

		if ((is_trust || strcmp(given->option->name, "checkpoint") == 0) &&
		    !fleet_expect(&run->fleet, given->value, is_trust, &run->origins[i], err))
			return false;
	}
	run->partitions = fleet_check_partitions(&run->fleet);
	return true;
}

static void verify_each(struct fleet_run *run, const struct call *call)
{
	for (size_t m = 0; m < run->fleet.members.len; m++) {
		const struct fleet_member *member = &run->fleet.members.items[m];
		struct call own = {.command = call->command, .log = member->log};

		for (size_t i = 0; i < call->given.len; i++)
			if (!run->origins[i].len || slice_equal(run->origins[i], member->origin))
				*LIST_PUSH(&own.given) = call->given.items[i];
		if (!member->gone)
			run->outcomes[verify_and_print(&own, &run->totals)]++;
		free(own.given.items);
	}
}

static void add_json(const struct fleet_run *run, enum verdict verdict, struct buf *out)
{
	buf_add_byte(out, '{');
	json_put_string(out, "status", slice_str(verdict_name(verdict)));
	json_put_count(out, "records", run->totals.records);
	json_put_count(out, "anchored", run->totals.anchored);
	json_put_count(out, "erased", run->totals.erased);
	json_put_count(out, "revoked", run->totals.revoked);
	json_put_count(out, "revocations", run->totals.revocations);
	json_put_count(out, "salvaged_logs", run->totals.salvaged);
	json_put_count(out, "logs", run->fleet.members.len);
	json_put_count(out, "partitions", run->partitions);
	report_put_problems(&run->fleet.report, out);
	buf_add_str(out, "}\n");
}

static void add_words(const struct fleet_run *run, enum verdict verdict, struct buf *out)
{
	static const char *const words[] = {"Intact", "Unanchored", "TAMPERED or incomplete",
					    "Doubtful"};
	struct buf details = {0};

	buf_printf(out, "\nThe fleet: %s%s%s\n", words[verdict],
		   run->totals.salvaged ? "; a log was SALVAGED" : "",
		   run->totals.revocations || run->totals.revoked ? "; a key was REVOKED" : "");
	report_add_problems(&run->fleet.report, FOR_OWNER, &details);
	buf_printf(&details, "logs\t%zu intact, %zu unanchored, %zu tampered",
		   run->outcomes[STATUS_DONE],
		   run->outcomes[STATUS_CAVEAT] - (size_t)run->totals.doubtful,
		   run->outcomes[STATUS_NO]);
	if (run->totals.doubtful)
		buf_printf(&details, ", %" PRIu64 " doubtful", run->totals.doubtful);
	buf_printf(&details, "; %s records\n", text_count(run->totals.records).text);
	if (!run->partitions)
		buf_add_str(
			&details,
			"partitions\tno log names any, so only a --trust file shows that one is left out\n");
	else if (!run->fleet.report.problems.len)
		buf_printf(&details, "partitions\tall %" PRIu64 " are here\n", run->partitions);
	output_columns(out, buf_slice(&details));
	buf_free(&details);
}

static enum status conclude(const struct fleet_run *run, bool json)
{
	bool tampered = run->fleet.report.problems.len || run->outcomes[STATUS_NO];
	enum verdict verdict = run->outcomes[STATUS_CAVEAT] ? VERDICT_UNANCHORED : VERDICT_INTACT;
	struct buf out = {0};

	if (run->totals.doubtful && run->totals.doubtful == run->outcomes[STATUS_CAVEAT])
		verdict = VERDICT_DOUBTFUL;
	if (!tampered && run->outcomes[STATUS_TROUBLE])
		return STATUS_TROUBLE;
	(json ? add_json : add_words)(run, tampered ? VERDICT_TAMPERED : verdict, &out);
	output_finish(&out);
	if (tampered)
		return STATUS_NO;
	return verdict == VERDICT_INTACT && !run->totals.erasing ? STATUS_DONE : STATUS_CAVEAT;
}

enum status verify_fleet(const struct call *call)
{
	struct fleet_run run = {.origins = mem_zeroed(call->given.len, sizeof(struct slice))};
	struct err err;
	bool ok = list_members(&run, call, &err);

	if (ok)
		verify_each(&run, call);
	enum status status = ok ? conclude(&run, call_flag(call, "json")) : fail(&err);

	fleet_free(&run.fleet);
	free(run.origins);
	return status;
}

enum status verify_single(struct call *call)
{
	if (call->args.len && call_flag(call, "log")) {
		say("give %s or --log, not both", call->args.items[0]);
		return STATUS_TROUBLE;
	}
	if (call->args.len)
		call->log = call->args.items[0];
	enum status status = verify_and_print(call, NULL);
	struct fleet fleet = {0};
	struct buf out = {0};

	if (status == STATUS_TROUBLE || !store_exists(call->log))
		return status;
	fleet_add(&fleet, call->log);
	const struct fleet_member *member = fleet.members.items;

	if (member->partitions > 1) {
		char *text = mem_printf("this is partition %" PRIu64 " of %" PRIu64
					"; the others were not checked. Give each with --log",
					member->partition, member->partitions);

		if (call_flag(call, "json"))
			say("%s", text);
		else
			buf_printf(&out, "\nThe fleet: %s\n", text);
		free(text);
	}
	output_finish(&out);
	fleet_free(&fleet);
	return status;
}
