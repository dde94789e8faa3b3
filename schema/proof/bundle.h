/* The items of a bundle, and the statement in its manifest. docs/format.md is the specification. */
#pragma once

#include "schema/proof/ranges.h"
#include "schema/proof/record.h"
#include "schema/proof/tree.h"

#define BUNDLE_NAME "tracewax-bundle "
#define BUNDLE_MAGIC BUNDLE_NAME "1\n"
#define BUNDLE_FRAME_SIZE ((size_t)5)
#define BUNDLE_BODY_MAX (8 + RECORD_HEADER_SIZE + SALT_SIZE + RECORD_PAYLOAD_MAX)

enum bundle_tag {
	BUNDLE_RECORD = 'R',
	BUNDLE_WITHHELD = 'W',
	BUNDLE_ERASED = 'X',
	BUNDLE_OTHER = 'O',
	BUNDLE_GAP = 'G',
	BUNDLE_CHECKPOINT = 'C',
	BUNDLE_TIMESTAMP = 'T',
	BUNDLE_MANIFEST = 'M',
	BUNDLE_END = 'Z',
};

void bundle_put(struct buf *out, enum bundle_tag tag, struct slice body);
/* As any of the first four kinds of item. The record must have been hashed. */
void bundle_put_record(struct buf *out, enum bundle_tag tag, const struct record *record);
void bundle_put_gap(struct buf *out, const struct span *gap);

/*
 * Read any of the first four kinds, and work out its hash. The payload points into `body`, and
 * `erased` is set wherever there is none. BUNDLE_OTHER gives only `session` and `hash`.
 */
bool bundle_take_record(enum bundle_tag tag, struct slice body, struct record *ret);
bool bundle_take_gap(struct slice body, uint64_t first, struct span *ret);

/* A session as of some size of the log. */
struct extent {
	uint64_t id, count, last;
};

/* What an export says that it holds. Start one as {0}. */
struct statement {
	LIST(struct extent) sessions;

	struct ranges erased, withheld;
	uint64_t records, last;
};

/* NULL if it has no such session. The address holds until the next one is added. */
struct extent *statement_find(const struct statement *statement, uint64_t session);
/* Add a session with no records yet. Its number must be above all the others. */
void statement_open(struct statement *statement, uint64_t session);
/* Count the next record of one of its sessions, in the form that `tag` gives. */
void statement_count(struct statement *statement, const struct record *record, enum bundle_tag tag);
/* The manifest's `session`, `records`, `range`, `erased` and `withheld` fields. */
void statement_format(const struct statement *statement, struct buf *out);
void statement_free(struct statement *statement);
/* The value of a `session` field. */
bool extent_parse(struct slice text, struct extent *ret);
