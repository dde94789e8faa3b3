/* The items of a bundle. docs/format.md is the specification. */
#pragma once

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
/* Append a hashed record as a RECORD, WITHHELD, ERASED or OTHER item. */
void bundle_put_record(struct buf *out, enum bundle_tag tag, const struct record *record);
void bundle_put_gap(struct buf *out, const struct span *gap);
