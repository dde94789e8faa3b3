/* Decides whether a bundle is what was signed, in one pass and with nothing but the file. */
#pragma once

#include "replay/verify/verify.h"
#include "schema/proof/statement.h"

/* What a bundle says and shows. Unless it is `sound`, none of this has been proved. */
struct bundle_facts {
	bool sound;
	bool is_signed, strict;
	struct slice manifest;
	uint64_t size; /* of the log, when the sessions were read */
	struct statement statement;
	uint64_t salvaged;  /* sessions that began before a salvage, so that nothing proves them
			       whole */
	uint64_t unrelated; /* checkpoints from outside that its proof does not pass through */
};

/* One item. It lasts for the call. */
struct bundle_item {
	enum bundle_tag tag;
	struct slice body;
	struct record record; /* for the tags that stand for one leaf */
	struct span gap;
};

/* Gets each item before the last checkpoint has vouched for it. False, with `err`, stops. */
typedef bool bundle_item_fn(void *context, const struct bundle_item *item, struct err *err);

/* Whether the path names a file, and so a bundle and not a log's folder. */
bool bundle_is(const char *path);
/*
 * Verify a bundle. Tampering is a problem in the report; a file that is no bundle at all is a
 * failure. `visit` may be NULL; the caller keeps its items only if no problem is found.
 */
MUST_USE bool bundle_read(const char *path, const struct anchors *anchors, bundle_item_fn *visit,
			  void *context, struct report *report, struct err *err);
