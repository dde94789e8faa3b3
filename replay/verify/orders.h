/* Follows the log's own records: which epoch key may sign, and which payloads may be absent. */
#pragma once

#include "replay/verify/report.h"

struct orders {
	const struct store *store;
	struct report *report;
	struct vkey epoch;
	bool lost_track; /* damage may have hidden a handover */
	struct ranges absent, allowed;
};

void orders_start(struct orders *orders, const struct store *store, struct report *report);
/* For a checkpoint that ends with the block from `first`. Call it before reading that block. */
void orders_check_epoch(struct orders *orders, const struct checkpoint *checkpoint, uint64_t first);
/* Give each authentic block, in order. */
void orders_read_block(struct orders *orders, const struct block *block, bool is_tail);
void orders_finish(struct orders *orders);
void orders_free(struct orders *orders);
