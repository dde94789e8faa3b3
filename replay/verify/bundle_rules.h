/* The rules of docs/format.md for a bundle, applied an item at a time. */
#pragma once

#include "replay/verify/bundle.h"
#include "replay/verify/orders.h"

enum bundle_stage {
	STAGE_BODY,
	STAGE_TRAILER,
	STAGE_EXPORTED, /* past the export record */
	STAGE_ENDED,
};

/* What decides whether an erased record was allowed to expire. */
struct erased_header {
	uint64_t seq, session, sender;
	int64_t time;
	uint8_t kind;
};

/* Start one with its first three members. */
struct bundle_rules {
	const struct anchors *anchors;
	struct report *report;
	struct bundle_facts *facts;

	enum bundle_stage stage;
	enum bundle_tag before; /* the last item's tag, or 0 */
	struct genesis genesis;
	struct orders orders;
	struct span tree;
	bool chained; /* `last` is the leaf before the position */
	struct hash last;
	uint64_t checked; /* the size of the last checkpoint */
	struct buf note;
	struct checkpoint checkpoint; /* that one, in `note` */
	bool epoch_signed;
	struct record key_change; /* one that waits for its checkpoint, if `seq` is set */
	LIST(struct erased_header) erased;
	struct ranges held;  /* the sessions' records */
	struct range opaque; /* the first gap after a session has begun */
};

/*
 * `digest` is the hash of the file before the item, and is read for the manifest and the end. False
 * once the report has a problem that makes reading on pointless.
 */
bool bundle_rules_take(struct bundle_rules *rules, struct bundle_item *item, struct hash digest);
void bundle_rules_free(struct bundle_rules *rules);
