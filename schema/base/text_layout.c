/* Padding and wrapping text, and rounding numbers, to fit columns. */
#include <stdio.h>

#include "schema/base/text.h"

size_t text_cells(struct slice in, size_t most)
{
	struct glyph glyph;
	size_t cells = 0;

	while (cells <= most && text_next(&in, &glyph))
		cells += glyph.cells;
	return cells;
}

void text_pad(struct buf *out, struct slice in, size_t cells)
{
	for (size_t used = text_clip(out, in, cells); used < cells; used++)
		buf_add_byte(out, ' ');
}

/* The longest start that takes at most `cells`. */
static struct slice head_within(struct slice in, size_t cells)
{
	struct slice rest = in;
	struct glyph glyph;
	size_t len = 0;

	for (size_t used = 0; text_next(&rest, &glyph) && (used += glyph.cells) <= cells;)
		len = in.len - rest.len;
	return slice_head(in, len);
}

/* `tail` is how many of the cells go to the end. */
static void drop_middle(struct buf *out, struct slice in, size_t cells, size_t tail)
{
	size_t left = text_cells(in, SIZE_MAX - 1);
	struct glyph glyph;

	buf_add(out, head_within(in, cells - 1 - tail));
	buf_add_str(out, text_ellipsis());
	while (left > tail && text_next(&in, &glyph))
		left -= glyph.cells;
	buf_add(out, in);
}

void text_shorten(struct buf *out, struct slice in, size_t cells)
{
	if (cells < 3 || text_cells(in, cells) <= cells)
		buf_add(out, in);
	else
		drop_middle(out, in, cells, (cells - 1) / 2);
}

static size_t word_end(struct slice in, size_t at)
{
	while (at < in.len && in.ptr[at] != ' ')
		at++;
	return at;
}

void text_shorten_path(struct buf *out, struct slice in, size_t cells)
{
	const size_t fits = cells ? head_within(in, cells - 1).len : 0;
	const size_t end = word_end(in, fits);
	size_t start = fits;
	size_t name = end;

	while (start && in.ptr[start - 1] != ' ')
		start--;
	while (name > start && in.ptr[name - 1] != '/' && in.ptr[name - 1] != '\\')
		name--;
	const struct slice word = slice_from(slice_head(in, end), start);
	/* What follows the path needs a cell for the mark of its cut. */
	const size_t taken = text_cells(slice_head(in, start), cells) + (end < in.len);
	const size_t room = cells - MIN(cells, taken);
	const size_t named = text_cells(slice_from(slice_head(in, end), name), cells) + 1;

	/* A URL's start says more than its end. */
	if (text_cells(in, cells) <= cells || end == fits || name == start || room < 3 ||
	    (named >= room && end < in.len) || slice_has(word, "://")) {
		buf_add(out, in);
		return;
	}
	buf_add(out, slice_head(in, start));
	drop_middle(out, word, room, MIN(room - 1, MAX(named, room * 2 / 3)));
	buf_add(out, slice_from(in, end));
}

size_t text_clip_path(struct buf *out, struct slice in, size_t cells)
{
	struct buf fitted = {0};

	text_shorten_path(&fitted, in, cells);
	const size_t used = text_clip(out, buf_slice(&fitted), cells);

	buf_free(&fitted);
	return used;
}

struct slice text_wrap(struct slice *in, size_t cells)
{
	struct slice rest = *in;
	struct slice row = {0};
	struct glyph glyph;
	size_t used = 0;
	size_t fits = 0;
	size_t after_space = 0;

	while (text_next(&rest, &glyph) && (!fits || used + glyph.cells <= cells)) {
		used += glyph.cells;
		fits = in->len - rest.len;
		/* Breaking early in the row would leave most of it blank. */
		if (glyph.text[0] == ' ' && used > cells / 2)
			after_space = fits;
	}
	slice_take(in, fits < in->len && after_space ? after_space : fits, &row);
	return row;
}

static struct short_text scaled(uint64_t count, const char *gap, const char *unit)
{
	struct short_text out;
	double value = (double)count / 1000;
	const char *prefix = "kMGTPE";

	for (; value >= 999.95; prefix++)
		value /= 1000;
	if (count < 1000)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s%s", count, gap, unit);
	else
		snprintf(out.text, sizeof(out.text), "%.1f%s%c%s", value, gap, *prefix, unit);
	return out;
}

struct short_text text_rounded(uint64_t count)
{
	return scaled(count, "", "");
}

struct short_text text_bytes(uint64_t bytes)
{
	return scaled(bytes, " ", "B");
}
