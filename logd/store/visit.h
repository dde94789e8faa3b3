/* Visits chosen records, and remembers what their senders' records say. */
#pragma once

#include "logd/store/store.h"
#include "schema/base/map.h"
#include "schema/proof/ranges.h"

/* The record lasts until the function's first call on the store. False stops the visit. */
typedef bool record_visit_fn(void *context, const struct record *record, struct err *err);

/* With `checked`, a record that no signature vouches for is ERR_DAMAGED. Without, none is checked,
 * and unreadable ones are passed over. */
MUST_USE bool store_visit(struct store *store, const struct ranges *ranges, bool checked,
			  record_visit_fn *visit, void *context, struct err *err);

/* Start one as {0}. */
struct environments {
	struct map places;
	LIST(struct slice) names;
	struct arena arena;
};

/* The environment in a sender's record. NULL for sender 0, or an erased or unreadable one. */
struct slice environment_of(struct environments *known, struct store *store, uint64_t sender);
void environments_free(struct environments *known);
