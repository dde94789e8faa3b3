#include "tui/screen/pen.h"

enum style tone_style(enum step_tone tone)
{
	static const enum style styles[] = {
		[TONE_PLAIN] = STYLE_PLAIN,	[TONE_USER] = STYLE_USER,
		[TONE_MODEL] = STYLE_MODEL,	[TONE_TOOL] = STYLE_TOOL,
		[TONE_QUIET] = STYLE_QUIET,	[TONE_WARNING] = STYLE_WARNING,
		[TONE_FAILURE] = STYLE_FAILURE,
	};

	return styles[tone];
}

static bool is_capital(uint8_t byte)
{
	return byte >= 'A' && byte <= 'Z';
}

size_t needle_find(struct slice text, struct slice needle)
{
	for (size_t i = 0; i < needle.len; i++)
		if (is_capital(needle.ptr[i]))
			return slice_find(text, needle);
	return needle.len ? slice_find_folded(text, needle) : SLICE_NOT_FOUND;
}

bool needle_in_any(const struct slice *texts, size_t count, struct slice needle)
{
	for (size_t i = 0; i < count; i++)
		if (needle_find(texts[i], needle) != SLICE_NOT_FOUND)
			return true;
	return false;
}

/* Whether a hit covers the byte at `at`, which lies in `whole`. */
static bool is_hit(struct slice whole, const uint8_t *at, struct slice needle)
{
	if (!needle.len)
		return false;
	size_t offset = (size_t)(at - whole.ptr);
	size_t before = MIN(offset, needle.len - 1);

	return needle_find(slice_head(slice_from(whole, offset - before), before + needle.len),
			   needle) != SLICE_NOT_FOUND;
}

void pen_text(struct pen *pen, enum style style, struct slice text)
{
	struct slice whole = pen->around.len ? pen->around : text;
	size_t room = pen_room(pen);
	bool cut = room && text_cells(text, room) > room;
	const uint8_t *at = text.ptr;
	struct glyph glyph;

	for (; text_next(&text, &glyph) && glyph.cells + (size_t)cut <= pen_room(pen);
	     at = text.ptr) {
		terminal_put(pen->y, pen->x, glyph.text, glyph.escaped ? STYLE_ESCAPE : style,
			     pen->emphasis | (is_hit(whole, at, pen->needle) ? EMPHASIS_HIT : 0));
		pen->x += glyph.cells;
		pen->inked = glyph.text[0] == ' ' ? pen->inked : pen->x;
	}
	if (cut) {
		pen_repeat(pen, STYLE_QUIET, text_ellipsis(), 1);
		pen_repeat(pen, style, " ", SIZE_MAX);
	}
}

void pen_str(struct pen *pen, enum style style, const char *text)
{
	pen_text(pen, style, slice_str(text));
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
	struct buf text = {0};
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	pen_text(pen, style, buf_slice(&text));
	buf_free(&text);
}

struct pen pen_take(struct pen *pen, size_t cells)
{
	struct pen part = *pen;

	pen->x = part.end = pen->x + MIN(cells, pen_room(pen));
	return part;
}

void pen_column(struct pen *pen, enum style style, struct slice text, size_t cells)
{
	struct pen column = pen_take(pen, cells);

	pen_text(&column, style, text);
}

void pen_right(struct pen *pen, enum style style, const char *format, ...)
{
	struct pen part = *pen;
	struct buf text = {0};
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	size_t cells = text_cells(buf_slice(&text), pen_room(pen));

	pen->end = part.x = pen->end - MIN(cells, pen_room(pen));
	pen_text(&part, style, buf_slice(&text));
	buf_free(&text);
}

void pen_repeat(struct pen *pen, enum style style, const char *glyph, size_t count)
{
	for (; count && pen_room(pen); count--)
		terminal_put(pen->y, pen->x++, glyph, style, pen->emphasis);
}

void pen_progress(struct pen *pen, enum style style, uint64_t done, uint64_t total, size_t cells)
{
	size_t full =
		done >= total ? cells : (size_t)((double)done / (double)total * (double)cells);

	pen_repeat(pen, style, sign("━", "="), full);
	pen_repeat(pen, STYLE_QUIET, sign("─", "-"), cells - full);
}
