/* What a report says of a bundle. It keeps what is proved apart from what is only stated. */
#include "replay/verify/omissions.h"
#include "replay/verify/wording.h"
#include "schema/proof/fields.h"

#define REPEATS_LISTED 10

void bundle_headline(const struct report *report, const struct anchors *anchors, struct buf *out)
{
	const struct bundle_facts *facts = report->bundle;

	if (facts->statement.sessions.len)
		buf_printf(out, "a bundle of %s in %s, ",
			   AMOUNT(facts->statement.sessions.len, "session"),
			   AMOUNT(facts->statement.records, "record"));
	else
		buf_add_str(out, "an empty bundle, ");
	if (anchors->identities.len)
		buf_add_str(out, "from the expected log");
	else
		buf_add_str(out, "consistent, but its signer is known only from the bundle itself");
	buf_add_str(out, facts->is_signed ? "" : "; its manifest is unsigned");
	buf_add_str(out, fields_have(facts->manifest, "problem") ? "; its log was DAMAGED" : "");
	if (fields_have(facts->manifest, "erased-early") && !report->early_erasures.len)
		buf_add_str(out, "; records were ERASED early");
}

static void add_field(struct buf *out, const char *lead, struct slice manifest, const char *name)
{
	struct arena arena = {0};

	if (fields_raw(manifest, name).len)
		buf_printf(out, "%s%s", lead, SHOWN(fields_get(manifest, name, &arena)));
	arena_free(&arena);
}

static void add_coverage(const struct bundle_facts *facts, struct buf *out)
{
	buf_printf(out, "\ncoverage\t%s: ", facts->strict ? "strict" : "stated");
	if (facts->salvaged)
		buf_printf(
			out,
			"NOT PROVED of the %s that began before the salvage, which may have lost records\n\tof what the salvaged log has, %s",
			AMOUNT(facts->salvaged, "session"),
			facts->strict ? "nothing of any session is left out"
				      : "only a session's end could be left out");
	else if (facts->strict)
		buf_add_str(out, "each session is proved whole");
	else
		buf_add_str(
			out,
			"no step is missing before each session's last; only the signer says that none came after");
	buf_printf(out, "\n\tthis describes the log's first %s records%s", COUNT(facts->size),
		   facts->is_signed ? ", before it logged this export" : "");
	buf_printf(out, "\n\t%s that no other session matches the query\n",
		   facts->is_signed ? "only the signer vouches" : "nobody vouches");
}

void bundle_details(const struct report *report, struct buf *out)
{
	const struct bundle_facts *facts = report->bundle;
	const uint64_t withheld = ranges_count(&facts->statement.withheld);

	buf_add_str(out, "contents\t");
	statement_describe(&facts->statement, out);
	buf_printf(out, " proved to be in a signed log of %s", COUNT(report->records));
	if (withheld)
		buf_printf(out, "; %s withheld by the exporter", AMOUNT(withheld, "payload"));
	add_coverage(facts, out);
	if (facts->is_signed)
		buf_printf(out, "manifest\tsigned, as record %" PRIu64, report->records - 1);
	else
		buf_add_str(out, "manifest\tUNSIGNED, and the export is not in the log");
	add_field(out, "; by ", facts->manifest, "by");
	add_field(out, " at ", facts->manifest, "time");
	buf_printf(out, "\nquery\t%s",
		   fields_raw(facts->manifest, "query").len ? "" : "the whole log");
	add_field(out, "", facts->manifest, "query");
	add_field(out, "; from ", facts->manifest, "from");
	add_field(out, "; to ", facts->manifest, "to");
	buf_add_byte(out, '\n');
	omissions_describe(facts->manifest, REPEATS_LISTED, out);
}
