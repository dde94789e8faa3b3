/* What an export's manifest says of its sessions. docs/format.md is the specification. */
#pragma once

#include "schema/proof/bundle.h"
#include "schema/proof/ranges.h"

/* A session as of some size of the log. */
struct extent {
	uint64_t id, count, last;
};

/* What an export says that it holds. Start one as {0}. */
struct statement {
	LIST(struct extent) sessions; /* by rising id */
	struct ranges erased, withheld;
	uint64_t records, last;
	uint64_t events, notes; /* among those records */
};

/* Count the next record of one of its sessions, in the form that `tag` gives. */
void statement_count(struct statement *statement, const struct record *record, enum bundle_tag tag);
/* The manifest's `session`, `records`, `range`, `erased` and `withheld` fields. */
void statement_format(const struct statement *statement, struct buf *out);
/* Append "71 records (4 session names, 66 events, 1 note)". */
void statement_describe(const struct statement *statement, struct buf *out);
void statement_free(struct statement *statement);
