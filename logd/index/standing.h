/* Reads the log's holds, retention policies and erasures, which always lie in sealed blocks. */
#pragma once

#include "logd/store/store.h"
#include "schema/proof/terms.h"

/* Each is checked against its signatures; ERR_DAMAGED if one fails. Needs a snapshot. */
MUST_USE bool standing_load(struct store *store, struct terms *ret, struct err *err);
/* The seqs of all sealed records of that kind. */
MUST_USE bool standing_marks(struct store *store, uint8_t kind, struct ranges *out,
			     struct err *err);
