/*
 * How people name a session: NAME, SANDBOX/NAME, @ID or a unique prefix, each with an optional
 * :STEP. Senders choose names, so no reading outranks another: text with two is an error.
 */
#pragma once

#include "replay/session/catalog.h"

struct reference {
	uint64_t session;
	uint64_t step; /* 0 if none was given */
};

enum reference_flag {
	REFERENCE_STEP = 1 << 0,  /* take :STEP */
	REFERENCE_EXACT = 1 << 1, /* take no prefix */
};

/* ERR_MISSING if nothing matches, ERR_USAGE if several do. */
MUST_USE bool reference_resolve(struct catalog *catalog, struct slice text, unsigned flags,
				struct reference *ret, struct err *err);
