/* Follows the log's own records: which epoch key may sign, and which payloads may be absent. */
#pragma once

#include "replay/verify/report.h"
#include "schema/base/map.h"
#include "schema/proof/terms.h"

struct sender_env {
	uint64_t sender;
	struct slice env;
};

struct orders {
	struct report *report;
	const struct anchors *anchors;
	struct hash genesis;
	struct vkey authority, epoch;
	uint64_t epoch_seq; /* the record that named `epoch` */
	bool lost_track;    /* damage may have hidden a handover */
	struct terms terms;
	LIST(struct sender_env) senders;
	struct ranges absent;
	struct ranges blanked;	/* those of them that nothing authorised */
	struct map early;	/* the early erasures that the report has */
	struct map revocations; /* the hashes of those records */
};

void orders_start(struct orders *orders, const struct genesis *genesis, struct hash genesis_hash,
		  const struct anchors *anchors, struct report *report);
/* For a checkpoint over the records from `first` to `last`. Call it before reading `last`. */
void orders_check_epoch(struct orders *orders, const struct checkpoint *checkpoint, uint64_t first,
			const struct record *last);
/* Give authentic records in order. `closes` says that a checkpoint ends with this one. */
void orders_read(struct orders *orders, const struct record *record, bool closes);
/* After the last record, give each one in `absent` again. */
void orders_check_erased(struct orders *orders, const struct record *record);
void orders_finish(struct orders *orders);
void orders_free(struct orders *orders);
