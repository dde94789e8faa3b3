/* What the files that put a report into words and JSON share. */
#pragma once

#include "replay/verify/bundle.h"
#include "replay/verify/proofs.h"
#include "schema/base/timestamp.h"

#define SHOWN_CELLS 400

extern const struct early_cause_text {
	const char *name, *words;
} early_causes[];

struct shown {
	char text[SHOWN_CELLS * sizeof((struct glyph){0}.text)];
};

/* Untrusted text, escaped and cut to at most SHOWN_CELLS. */
struct shown wording_shown(struct slice text, size_t cells);

/* Arguments for "%s". */
#define SHOWN(slice) wording_shown(slice, SHOWN_CELLS).text
#define COUNT(count) text_count(count).text
#define AMOUNT(count, noun) text_amount(count, noun).text
#define DATE(time) time_local(time, "%Y-%m-%d %H:%M:%S %Z").text

/* For a report with `bundle` or `proof` set: the headline's end, or all of it, and the lines. */
void bundle_headline(const struct report *report, const struct anchors *anchors, struct buf *out);
void bundle_details(const struct report *report, struct buf *out);
void proofs_headline(const struct report *report, struct buf *out);
void proofs_details(const struct proof_facts *proof, struct buf *out);
