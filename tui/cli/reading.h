/* What the commands that read a log share. */
#pragma once

#include "replay/session/filter.h"
#include "replay/session/reference.h"
#include "tui/cli/output.h"

/* Start one as {0}. */
struct reader {
	struct catalog *catalog;
	struct filter filter;
	bool damaged; /* something that was printed failed its proof */
	struct buf out;
};

/* Open the log and read the filters. */
MUST_USE bool reader_open(struct reader *reader, const struct call *call, struct err *err);
/* Load the session that `text` names. `*ret_step` gets its :STEP or 0; with NULL it takes none. */
MUST_USE bool reader_load(struct reader *reader, const char *text, struct timeline *timeline,
			  uint64_t *ret_step, struct err *err);
/* Flush `out`, close, and say what went wrong. A damaged log makes the answer "no". */
enum status reader_finish(struct reader *reader, bool ok, const struct err *err);
