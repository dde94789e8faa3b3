/* What a list of sessions says about each one's events. */
#pragma once

#include "schema/event/event.h"

struct tally {
	uint64_t steps, tool_calls, tool_results, errors, denials, unparsed, erased;
	uint64_t tokens_in, tokens_out;
	int64_t start, end; /* by the sender's clock; TIME_NONE if it gave none */
	bool ended;
};

void tally_add(struct tally *tally, const struct event *event);
void tally_merge(struct tally *tally, const struct tally *more);
