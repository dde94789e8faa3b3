/* A report's summary comes first and is known last, so its long parts wait in files of their own.
 */
#pragma once

#include "replay/export/export.h"
#include "replay/html/chart.h"

enum sheet {
	SHEET_FINDINGS,
	SHEET_NOTES,
	SHEET_SESSIONS,
	SHEET_TIMELINES,
	SHEETS,
};

struct sheets {
	struct spool spools[SHEETS]; /* all but the last hold rows of a table */
	struct chart chart;
	struct tally total, session;
	uint64_t findings[SEVERITY_HIGH + 1], silenced, session_findings, notes, shortened;
	int64_t day; /* of the last step that was written */
};

/* Add what this part of a session brings to each sheet. */
MUST_USE bool sheets_add(struct sheets *sheets, const struct export *export,
			 const struct export_part *part, struct err *err);

/* The parts of the report that speak of the export as a whole. They append to its spool. */
void report_add_summary(const struct export *export, const struct sheets *sheets);
void report_add_verification(const struct export *export);
void report_add_orders(const struct export *export);
void report_add_commands(const struct export *export);
/* The facts on the certification page. */
void report_add_identification(const struct export *export);
/* For words that people typed: a query or a reason can hold a secret too. */
void report_add_typed(struct buf *out, const struct export *export, struct slice text);
