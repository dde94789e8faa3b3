/* What verification found, and exactly what it checked. */
#pragma once

#include "replay/verify/anchors.h"
#include "replay/verify/salvaged.h"
#include "schema/base/arena.h"
#include "schema/proof/ranges.h"

enum verdict {
	VERDICT_INTACT,
	VERDICT_UNANCHORED,
	VERDICT_TAMPERED,
	VERDICT_DOUBTFUL, /* as it was signed, but a key was revoked or records were lost or erased
			     early */
};

/* Why an authorised erasure calls for a look, from the gravest. */
enum early_cause {
	EARLY_UNDER_HOLD,
	EARLY_AFTER_RELEASE,
	EARLY_IN_RETENTION,
	EARLY_BEFORE_SALVAGE,
	EARLY_CAUSES,
};

/* One for each order and session. */
struct early_erasure {
	uint64_t order, session;
	enum early_cause cause;
};

enum index_check {
	INDEX_NOT_CHECKED,
	INDEX_CHECKED,
	INDEX_NOT_IN_USE, /* made by other rules, so readers build their own */
};

struct affected {
	uint64_t id;
	struct slice name; /* NULL where nothing says it */
};

struct problem {
	/*
	 * content, missing, signature, chain, rollback, swapped, erasure, export, index, database,
	 * or for a proof, payload
	 */
	const char *kind;
	uint64_t first, end; /* the records concerned; equal if there are none */
	struct slice text;
	LIST(struct affected) sessions;
	uint64_t more_sessions;
};

/* Start one as {0}. */
struct report {
	bool opened;
	struct trust trust;
	uint64_t records, blocks, epochs, revocations, erased, anchored;
	uint64_t pending;	/* erasures that are ordered and not complete */
	struct ranges damaged;	/* records that no signature vouches for */
	struct ranges disowned; /* signed by the identity key, but not by the key of their epoch */
	struct ranges revoked;	/* signed by a key that the authority later revoked */
	struct salvaged salvaged;
	LIST(struct early_erasure) early_erasures;
	uint64_t doubted; /* the last record that raises a doubt is the one before this; 0 for none
			   */
	bool holds_doubtful; /* of evidence: it has doubtful records, which no acknowledgement
				clears */
	const char *anchored_by;
	struct cosignings cosignings;
	struct dated_prefix witnessed, stamped;
	uint64_t witnessed_within;	   /* as far as the cosignatures that the log stores show */
	uint64_t cosignatures, timestamps; /* stored ones, whoever signed them */
	const char *shortfall; /* NULL unless something that was asked for could not be shown */
	int64_t last_time;     /* of the last record */
	enum index_check index;
	struct bundle_facts *bundle; /* both are NULL for a log */
	const struct proof_facts *proof;
	LIST(struct problem) problems;
	uint64_t more_problems; /* beyond those that are listed */
	struct arena arena;
};

PRINTF_LIKE(5, 6)
void report_problem(struct report *report, const char *kind, uint64_t first, uint64_t end,
		    const char *format, ...);
/* Name the sessions of each problem's records, as the records or the index have them. */
void report_find_sessions(struct report *report, struct store *store);
enum verdict report_verdict(const struct report *report, const struct anchors *anchors);
/* Whether a log has doubts that the user has not acknowledged, or evidence holds doubtful records.
 */
bool report_in_doubt(const struct report *report, const struct anchors *anchors);
const char *verdict_name(enum verdict verdict);
/* Whether there was a salvage, a revocation or an early erasure. No verdict may be shown without
 * that. */
bool report_has_past(const struct report *report);
void report_free(struct report *report);

/* A report in words and in JSON, all safe on a terminal. */

/* Others are not told which sessions a problem touches, nor advised on the pin. */
enum audience {
	FOR_OWNER,
	FOR_OTHERS,
};

/* One line, without its newline: "Intact: ...". */
void report_headline(const struct report *report, const struct anchors *anchors, struct buf *out);
/* Lines of "LABEL\tTEXT", on each problem and then on each check. */
void report_details(const struct report *report, const struct anchors *anchors,
		    enum audience audience, struct buf *out);
/* The lines on problems alone. */
void report_add_problems(const struct report *report, enum audience audience, struct buf *out);
/* Add what `verify --json` prints to the object that `out` ends in. */
void report_put_members(const struct report *report, const struct anchors *anchors,
			struct buf *out);
/* Add "problems" to the JSON object that `out` ends in. */
void report_put_problems(const struct report *report, struct buf *out);
/* Add a list of {"first":N,"last":N} to the JSON object that `out` ends in. */
void json_put_ranges(struct buf *out, const char *key, const struct ranges *ranges);
