/* A report in words. It claims no more than was checked. */
#include "replay/verify/wording.h"

#include <ctype.h>
#include <stdio.h>

#define SESSIONS_NAMED 8
#define RANGES_IN_HEADLINE 3
#define EARLY_LISTED 10

const struct early_cause_text early_causes[] = {
	[EARLY_UNDER_HOLD] = {"under_hold", "under a hold"},
	[EARLY_AFTER_RELEASE] = {"after_release", "after a hold's release"},
	[EARLY_IN_RETENTION] = {"in_retention", "inside the retention period"},
	[EARLY_BEFORE_SALVAGE] = {"before_salvage", "early, before the salvage"},
};

struct shown wording_shown(struct slice text, size_t cells)
{
	struct buf safe = {0};
	struct shown shown;

	text_clip(&safe, text, cells);
	snprintf(shown.text, sizeof(shown.text), "%s", buf_str(&safe));
	buf_free(&safe);
	return shown;
}

static void add_log_headline(const struct report *report, bool identified, struct buf *out)
{
	buf_printf(out, "%s, ", AMOUNT(report->records, "record"));
	if (!identified && !report->anchored)
		buf_add_str(out, "consistent, but nothing outside the log vouches for it");
	else if (!identified)
		buf_add_str(out, "consistent, but its signer is known only from the log itself");
	else if (!report->anchored)
		buf_add_str(out, "signed by the expected key, but its end could have been cut");
	else if (report->anchored == report->records)
		buf_add_str(out, "all signed and anchored");
	else
		buf_printf(out, "all signed; the last %s not anchored",
			   COUNT(report->records - report->anchored));
}

/* Nothing if there are no such records. */
static void add_records(struct buf *out, const char *before, const struct ranges *records,
			const char *after)
{
	if (!records->len)
		return;
	if (records->len > RANGES_IN_HEADLINE) {
		buf_printf(out, "%s%s%s", before, AMOUNT(ranges_count(records), "record"), after);
		return;
	}
	buf_printf(out, "%srecord%s ", before, plural(ranges_count(records)));
	ranges_format(records, out);
	buf_add_str(out, after);
}

void report_headline(const struct report *report, const struct anchors *anchors, struct buf *out)
{
	const char *name = verdict_name(report_verdict(report, anchors));
	uint64_t problems = report->problems.len + report->more_problems;
	enum early_cause gravest = EARLY_CAUSES;

	if (!report->proof && !problems)
		buf_printf(out, "%c%s: ", toupper(name[0]), name + 1);
	if (report->proof)
		proofs_headline(report, out);
	else if (problems)
		buf_printf(out, "TAMPERED: %s", AMOUNT(problems, "problem"));
	else if (report->shortfall)
		buf_printf(out, "consistent, but %s", report->shortfall);
	else if (report->bundle)
		bundle_headline(report, anchors, out);
	else
		add_log_headline(report, anchors->identities.len > 0, out);
	if (!report_has_past(report))
		return;
	if (report->salvaged.identity.len)
		buf_add_str(out, "; SALVAGED from another log and signed again");
	add_records(out, ", with ", &report->salvaged.lost, " lost");
	if (report->revocations || report->revoked.len)
		buf_add_str(out, "; a key was REVOKED");
	add_records(out, ", and ", &report->revoked, " may have been written by whoever stole it");
	for (size_t i = 0; i < report->early_erasures.len; i++)
		gravest = MIN(gravest, report->early_erasures.items[i].cause);
	if (gravest < EARLY_CAUSES)
		buf_printf(out, "; records were ERASED %s", early_causes[gravest].words);
}

static void add_problem(const struct problem *problem, enum audience audience, struct buf *out)
{
	const struct affected *sessions = problem->sessions.items;
	size_t named = audience == FOR_OWNER ? MIN(problem->sessions.len, SESSIONS_NAMED) : 0;
	uint64_t more = problem->sessions.len - named + problem->more_sessions;

	buf_add_str(out, "PROBLEM\t");
	if (problem->end - problem->first == 1)
		buf_printf(out, "record %" PRIu64 ": ", problem->first);
	else if (problem->end > problem->first)
		buf_printf(out, "records %" PRIu64 "-%" PRIu64 ": ", problem->first,
			   problem->end - 1);
	text_escape(out, problem->text);
	for (size_t i = 0; i < named; i++)
		buf_printf(out, sessions[i].name.len ? "%s%s (@%" PRIu64 ")" : "%s%s@%" PRIu64,
			   i ? ", " : "\n\tsessions: ", wording_shown(sessions[i].name, 64).text,
			   sessions[i].id);
	if (named && more)
		buf_printf(out, " and %s more (see --json)", COUNT(more));
	buf_add_byte(out, '\n');
}

void report_add_problems(const struct report *report, enum audience audience, struct buf *out)
{
	for (size_t i = 0; i < report->problems.len; i++)
		add_problem(&report->problems.items[i], audience, out);
	if (report->more_problems)
		buf_printf(out, "PROBLEM\tand %s more\n", COUNT(report->more_problems));
}

static void add_salvage(const struct salvaged *salvaged, struct buf *out)
{
	buf_printf(
		out,
		"salvaged\ton %s, from %s\n\tthe records before %" PRIu64
		" were copied and signed again under new keys; only the old log has their first signatures\n\t",
		DATE(salvaged->time), wording_shown(salvaged->identity, 300).text,
		salvaged->records);
	if (salvaged->lost.len)
		buf_printf(out, "%s of its records had been lost: ",
			   COUNT(ranges_count(&salvaged->lost)));
	else
		buf_add_str(out, "no loss is known, though the old log's end could have been cut");
	ranges_format(&salvaged->lost, out);
	for (size_t i = 0; i < salvaged->faults.len; i++) {
		buf_add_str(out, i ? ", " : "\n\tverifying it found problems of these kinds: ");
		text_clip(out, salvaged->faults.items[i], 40);
	}
	buf_add_byte(out, '\n');
}

static void add_signer(const struct report *report, const struct anchors *anchors, struct buf *out)
{
	const struct expected_identity *expected = anchors->identities.items;
	size_t matches = 0;

	buf_add_str(out, "signer\t");
	if (!report->trust.identity.name[0]) {
		buf_add_str(out, "unknown\n");
		return;
	}
	text_escape(out, slice_str(vkey_label(&report->trust.identity).text));
	for (size_t i = 0; i < anchors->identities.len; i++) {
		if (!trust_equal(&expected[i].trust, &report->trust))
			continue;
		buf_add_str(out, matches++ ? " and in " : ", as in ");
		text_escape(out, slice_str(expected[i].from));
	}
	if (!matches)
		buf_printf(out, ", taken from the %s itself and not checked%s",
			   report->bundle ? "bundle" : "log",
			   anchors->identities.len ? "" : "; give --trust FILE");
	buf_printf(out, "; %s\n", AMOUNT(report->epochs, "key epoch"));
}

static const char *why_no_anchor(const struct report *report, const struct anchors *anchors)
{
	if (report->bundle && report->witnessed.records)
		return "none but the witnesses below";
	if (report->bundle)
		return "none, so whoever holds the log's keys could have signed another history";
	return anchors->checkpoints.len
		       ? "the log matches none of the checkpoints given"
		       : "none, so an older copy would pass; give --checkpoint FILE";
}

static void add_anchor(const struct report *report, const struct anchors *anchors,
		       enum audience audience, struct buf *out)
{
	const bool anchored_log = report->anchored && !report->bundle;
	uint64_t beyond = anchored_log ? report->records - report->anchored : 0;

	if (report->anchored)
		buf_printf(out, "anchor\trecords 0-%" PRIu64 " are as in ", report->anchored - 1);
	else
		buf_printf(out, "anchor\t%s", why_no_anchor(report, anchors));
	text_escape(out, slice_str(report->anchored_by));
	if (!report->anchored && report->last_time)
		buf_printf(out, "\n\tits last record is %s old, by the log's clock",
			   time_duration(MAX(time_now() - report->last_time, 0)).text);
	if (beyond)
		buf_printf(out, "; the %s after them could be cut unnoticed", COUNT(beyond));
	if (anchors->limit_unanchored && beyond > anchors->max_unanchored)
		buf_printf(out, ", more than the %" PRIu64 " allowed", anchors->max_unanchored);
	if (anchored_log && anchors->pinned && audience == FOR_OWNER)
		buf_add_str(
			out,
			"\n\tthe pin is your account's note of this log, so anyone who can use the account can change it; keep a `tracewax checkpoint` on another machine too");
	if (report->bundle && report->bundle->unrelated)
		buf_printf(
			out,
			"\n\t%s given could not be compared; ask for an export made with --checkpoint FILE",
			AMOUNT(report->bundle->unrelated, "checkpoint"));
	buf_add_byte(out, '\n');
}

static void add_dated(struct buf *out, const char *label, struct dated_prefix prefix,
		      uint64_t records)
{
	buf_printf(out, "%s\trecords 0-%" PRIu64 " existed by %s", label, prefix.records - 1,
		   DATE(prefix.time));
	if (prefix.records < records)
		buf_printf(out, " (not the %s after them)", COUNT(records - prefix.records));
}

static void add_witnesses(const struct report *report, const struct anchors *anchors,
			  struct buf *out)
{
	if (!anchors->policy_path && report->cosignatures)
		buf_printf(out, "witnesses\t%s, not checked; give --policy FILE\n",
			   AMOUNT(report->cosignatures, "cosignature"));
	if (!anchors->policy_path)
		return;
	if (report->witnessed.records)
		add_dated(out, "witnesses", report->witnessed, report->records);
	else
		buf_add_str(out, "witnesses\tnothing is cosigned");
	buf_printf(out, ", by %s in ", anchors->policy.quorum ? "the quorum" : "a witness");
	text_escape(out, slice_str(anchors->policy_path));
	buf_add_byte(out, '\n');
	if (anchors->asked && report->witnessed_within < report->witnessed.records)
		buf_printf(
			out,
			"\tthe log's own cosignatures cover only %s records: the rest were removed, or not stored yet\n",
			COUNT(report->witnessed_within));
	if (anchors->policy_is_own)
		buf_add_str(
			out,
			"\tthat is the log's own policy, which an intruder could change; give --policy FILE\n");
	buf_add(out, buf_slice(&anchors->unanswered));
}

static void add_timestamps(const struct report *report, bool roots_given, struct buf *out)
{
	if (report->stamped.records) {
		add_dated(out, "timestamp", report->stamped, report->records);
		buf_add_byte(out, '\n');
	} else if (roots_given) {
		buf_add_str(out, "timestamp\tnone is signed under the given certificates\n");
	} else if (report->timestamps) {
		buf_printf(
			out,
			"timestamp\t%s stored, with signatures not checked; give --tsa-certs FILE\n",
			COUNT(report->timestamps));
	}
}

static void add_revoked(const struct report *report, struct buf *out)
{
	if (report->revoked.len) {
		buf_add_str(out, "revoked\trecords ");
		ranges_format(&report->revoked, out);
		buf_add_str(
			out,
			" were signed by a key that the authority later revoked: its thief may have written them\n");
	} else if (report->revocations) {
		buf_add_str(
			out,
			"revoked\tthe authority replaced an epoch key, and marked no record as suspect\n");
	}
}

static void add_erasures(const struct report *report, struct buf *out)
{
	const struct early_erasure *early = report->early_erasures.items;
	const size_t count = report->early_erasures.len;

	if (report->erased)
		buf_printf(out, "erasures\t%s erased with authority",
			   AMOUNT(report->erased, "payload"));
	else
		buf_printf(out, "erasures\tnone%s", report->bundle ? " in this bundle" : "");
	if (report->pending)
		buf_printf(out, "; %s ordered and not yet complete%s", COUNT(report->pending),
			   report->index == INDEX_NOT_CHECKED ? ""
							      : " (`tracewax erase --finish`)");
	for (size_t i = 0; i < MIN(count, EARLY_LISTED); i++)
		buf_printf(out,
			   "\n\tthe order in record %" PRIu64 " took records of session @%" PRIu64
			   " %s",
			   early[i].order, early[i].session, early_causes[early[i].cause].words);
	if (count > EARLY_LISTED)
		buf_printf(out, "\n\tand %zu more (see --json)", count - EARLY_LISTED);
	buf_add_byte(out, '\n');
}

static void add_doubts(const struct report *report, const struct anchors *anchors, struct buf *out)
{
	if (report->holds_doubtful)
		buf_add_str(
			out,
			"doubts\twhat is reported above concerns this bundle's own selection\n");
	else if (report_in_doubt(report, anchors))
		buf_printf(out,
			   "doubts\tonce you have looked into them, give `--acknowledge %" PRIu64
			   "` to `tracewax trust`, or to each verification\n",
			   report->doubted - 1);
	else if (report->doubted && !report->bundle)
		buf_printf(out, "doubts\tacknowledged up to record %" PRIu64 "\n",
			   anchors->acknowledged - 1);
}

void report_details(const struct report *report, const struct anchors *anchors,
		    enum audience audience, struct buf *out)
{
	static const char *const indexes[] = {
		[INDEX_NOT_CHECKED] = "not checked",
		[INDEX_CHECKED] = "rebuilt from the records and compared",
		[INDEX_NOT_IN_USE] =
			"not checked and not in use: another release made them, so readers build their own; `tracewax reindex` renews them",
	};
	uint64_t sound = report->records - MIN(ranges_count(&report->damaged), report->records);

	report_add_problems(report, audience, out);
	if (report->proof && !report->problems.len) {
		proofs_details(report->proof, out);
		add_witnesses(report, anchors, out);
		buf_add_str(
			out,
			"unchecked\tthe log's other records, its epoch keys, any salvage, and any revocation after the trust file was made\n");
	}
	if (!report->opened || (report->bundle && !report->bundle->sound))
		return;
	if (report->bundle)
		bundle_details(report, out);
	else
		buf_printf(
			out,
			"contents\t%s of %s records match a signed checkpoint, by hash chain and tree (%s)\n",
			COUNT(sound), COUNT(report->records), AMOUNT(report->blocks, "block"));
	if (report->salvaged.identity.len)
		add_salvage(&report->salvaged, out);
	add_signer(report, anchors, out);
	add_anchor(report, anchors, audience, out);
	if (!report->problems.len) {
		add_witnesses(report, anchors, out);
		add_timestamps(report, anchors->stamp_roots != NULL, out);
	}
	add_revoked(report, out);
	add_erasures(report, out);
	add_doubts(report, anchors, out);
	if (!report->bundle)
		buf_printf(out, "indexes\t%s\n", indexes[report->index]);
}
