/* Writes along one line of the screen. All text is escaped and clipped here, whoever wrote it. */
#pragma once

#include "replay/render/page.h"
#include "schema/base/text.h"
#include "tui/screen/terminal.h"

struct pen {
	size_t y, x, end; /* it writes from column `x`, and never reaches `end` */
	size_t inked;	  /* the column after the last thing but a space that pen_text wrote */
	unsigned emphasis;
	struct slice needle; /* is shown as a hit wherever it occurs */
	struct slice around; /* optional: the line that the text is part of, for hits that wrap */
};

static inline size_t pen_room(const struct pen *pen)
{
	return pen->end - pen->x;
}

/* One of our own signs, in the form that the locale allows. */
static inline const char *sign(const char *unicode, const char *ascii)
{
	return text_is_unicode() ? unicode : ascii;
}

void pen_text(struct pen *pen, enum style style, struct slice text);
void pen_str(struct pen *pen, enum style style, const char *text);
/* For our own words and numbers: "%s" would stop at a logged NUL. */
PRINTF_LIKE(3, 4) void pen_printf(struct pen *pen, enum style style, const char *format, ...);
/* Takes exactly `cells`, cutting or padding. */
void pen_column(struct pen *pen, enum style style, struct slice text, size_t cells);
/* Writes at the right end, which then moves left. */
PRINTF_LIKE(3, 4) void pen_right(struct pen *pen, enum style style, const char *format, ...);
/* Split off the next `cells` as a pen of their own. */
struct pen pen_take(struct pen *pen, size_t cells);
/* `glyph` is one cell wide. */
void pen_repeat(struct pen *pen, enum style style, const char *glyph, size_t count);
void pen_progress(struct pen *pen, enum style style, uint64_t done, uint64_t total, size_t cells);

enum style tone_style(enum step_tone tone);
/* Where `needle` first is, or SLICE_NOT_FOUND. Case counts only if the needle has a capital. */
size_t needle_find(struct slice text, struct slice needle);
bool needle_in_any(const struct slice *texts, size_t count, struct slice needle);
