/* The terminal UI, as the commands see it. It only reads: no key writes, erases or runs anything.
 */
#pragma once

#include "replay/session/reference.h"

struct browse {
	const char *log;
	struct catalog *catalog;
	struct reference at; /* session 0 starts at the list of sessions */
	bool replay;
	struct slice filter; /* words as on the command line */
};

/* Takes over the terminal until the user quits. `*ret_failed` says if it saw the log tampered. */
MUST_USE bool browse_log(const struct browse *browse, bool *ret_failed, struct err *err);
