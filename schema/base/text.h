/*
 * The one way that logged bytes become text for a terminal. Controls, invalid bytes and invisible
 * characters are shown as \x1b or <U+202E>, never passed on and never dropped.
 */
#pragma once

#include "schema/base/buf.h"

/* What fills one or more cells and cannot be split: a character with its marks, or an escape. */
struct glyph {
	char text[24]; /* safe to print, ends in NUL */
	uint8_t len;
	uint8_t cells;
	bool escaped;
};

/*
 * Adopt the user's locale; call it once, first. If that is not UTF-8 and `terminal` is set, every
 * character beyond ASCII is escaped from then on.
 */
void text_init(bool terminal);
bool text_is_unicode(void);
/* The mark for a cut, one cell wide. */
const char *text_ellipsis(void);

/* Take the next glyph from `*in`. Newline and tab are escaped too. False at the end. */
bool text_next(struct slice *in, struct glyph *ret);
void text_escape(struct buf *out, struct slice in);
/* The cells that `in` takes, counting no further than just past `most`. */
size_t text_cells(struct slice in, size_t most);
/* Escape into at most `cells`, marking a cut. Gives the cells used. */
size_t text_clip(struct buf *out, struct slice in, size_t cells);
/* Escape into exactly `cells`, cutting or padding with spaces. */
void text_pad(struct buf *out, struct slice in, size_t cells);
/*
 * These append the text unescaped, and shortened where it takes more than `cells`. The first drops
 * its middle. The second drops the middle of a path that a cut at the end would rob of its name.
 */
void text_shorten(struct buf *out, struct slice in, size_t cells);
void text_shorten_path(struct buf *out, struct slice in, size_t cells);
/* text_clip after text_shorten_path. */
size_t text_clip_path(struct buf *out, struct slice in, size_t cells);
/* Take a row of at most `cells` from `*in`, breaking after a space where it can. Never empty. */
struct slice text_wrap(struct slice *in, size_t cells);

struct short_text {
	char text[48];
};

/* "1,234,567" */
struct short_text text_count(uint64_t count);
/* "1 record", "1,234 records". The noun has at most 19 bytes. */
struct short_text text_amount(uint64_t count, const char *noun);
/* "999", "12.3k", "4.5M": at most six cells. */
struct short_text text_rounded(uint64_t count);
/* "512 B", "12.3 MB" */
struct short_text text_bytes(uint64_t bytes);
