/* What the commands that open the terminal UI share. */
#pragma once

#include "tui/cli/reading.h"

/* Whether there is a terminal to open it on. */
bool browsing_possible(void);
/* Run the UI over an open reader, with the call's filters. Session 0 starts at the list. */
MUST_USE bool browsing_run(struct reader *reader, const struct call *call, struct reference at,
			   bool replay, struct err *err);
