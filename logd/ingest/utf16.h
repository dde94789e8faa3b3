/* Tells UTF-16, which Windows tools write, and turns it into UTF-8 as it arrives. */
#pragma once

#include "schema/base/buf.h"

/* Start one as {0}. */
struct utf16 {
	enum {
		UTF16_UNDECIDED,
		UTF16_NOT,
		UTF16_LITTLE,
		UTF16_BIG
	} order;
	struct buf unread, text;
};

/* The text that `bytes` complete, valid until the next call. Other encodings pass through. */
struct slice utf16_feed(struct utf16 *reader, struct slice bytes, bool at_end);
void utf16_free(struct utf16 *reader);
