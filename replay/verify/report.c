#include "replay/verify/report.h"

#include "replay/verify/bundle.h"

#define PROBLEMS_LISTED 200

void report_problem(struct report *report, const char *kind, uint64_t first, uint64_t end,
		    const char *format, ...)
{
	struct problem *last =
		report->problems.len ? &report->problems.items[report->problems.len - 1] : NULL;
	struct buf text = {0};
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	if (last && first < end && last->first < last->end && last->end == first &&
	    slice_equal(last->text, buf_slice(&text)))
		last->end = end;
	else if (report->problems.len == PROBLEMS_LISTED)
		report->more_problems++;
	else
		*LIST_PUSH(&report->problems) =
			(struct problem){.kind = kind,
					 .first = first,
					 .end = end,
					 .text = arena_copy(&report->arena, buf_slice(&text))};
	buf_free(&text);
}

enum verdict report_verdict(const struct report *report, const struct anchors *anchors)
{
	if (report->problems.len)
		return VERDICT_TAMPERED;
	/* A bundle claims to be whole only as of its own size, so it needs no anchor. */
	bool lacking = !anchors->identities.len || (!report->anchored && !report->bundle) ||
		       (anchors->limit_unanchored &&
			report->records - report->anchored > anchors->max_unanchored);

	if (report->shortfall || (lacking && !report->proof))
		return VERDICT_UNANCHORED;
	return report_in_doubt(report, anchors) ? VERDICT_DOUBTFUL : VERDICT_INTACT;
}

bool report_in_doubt(const struct report *report, const struct anchors *anchors)
{
	/* Nobody can have looked into records that are still to come. */
	uint64_t acknowledged =
		anchors->acknowledged <= report->records ? anchors->acknowledged : 0;

	return report->holds_doubtful || (!report->bundle && report->doubted > acknowledged);
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {"intact", "unanchored", "tampered", "doubtful"};

	return names[verdict];
}

bool report_has_past(const struct report *report)
{
	return (report->salvaged.identity.len || report->revocations ||
		report->early_erasures.len) &&
	       (!report->bundle || report->bundle->sound);
}

void report_free(struct report *report)
{
	if (report->bundle)
		statement_free(&report->bundle->statement);
	salvaged_free(&report->salvaged);
	for (size_t i = 0; i < report->problems.len; i++)
		free(report->problems.items[i].sessions.items);
	free(report->problems.items);
	free(report->early_erasures.items);
	free(report->cosignings.items);
	ranges_free(&report->damaged);
	ranges_free(&report->revoked);
	ranges_free(&report->disowned);
	arena_free(&report->arena);
	*report = (struct report){0};
}
