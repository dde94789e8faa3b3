#include "schema/base/text.h"

#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "schema/base/utf8.h"

/* Enough for real scripts, and too few to spill over neighbouring rows. */
#define MARKS_MAX 3
#define EMOJI_SELECTOR 0xfe0f

static bool unicode = true;

void text_init(bool terminal)
{
	setlocale(LC_CTYPE, "");
	if (!terminal && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		setlocale(LC_CTYPE, "C.UTF-8");
	unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

bool text_is_unicode(void)
{
	return unicode;
}

const char *text_ellipsis(void)
{
	return text_is_unicode() ? "…" : "~";
}

static void take_bytes(struct slice *in, size_t len, struct glyph *glyph)
{
	memcpy(glyph->text + glyph->len, in->ptr, len);
	glyph->len = (uint8_t)(glyph->len + len);
	glyph->text[glyph->len] = 0;
	*in = slice_from(*in, len);
}

static void take_marks(struct slice *in, uint32_t base, struct glyph *glyph)
{
	for (size_t marks = 0; marks < MARKS_MAX && in->len && in->ptr[0] >= 0x80; marks++) {
		uint32_t code = 0;
		size_t len = utf8_decode(*in, &code);
		bool styles_symbol = code == EMOJI_SELECTOR && !marks && base >= 0x2000;

		if (!len || (utf8_is_hidden(code) && !styles_symbol) || wcwidth((wchar_t)code) != 0)
			return;
		take_bytes(in, len, glyph);
	}
}

static void take_escape(struct slice *in, size_t len, uint32_t code, struct glyph *glyph)
{
	if (code == '\t' || code == '\n' || code == '\r')
		snprintf(glyph->text, sizeof(glyph->text), "\\%c",
			 code == '\t'	? 't'
			 : code == '\n' ? 'n'
					: 'r');
	else if (len <= 1)
		snprintf(glyph->text, sizeof(glyph->text), "\\x%02x", in->ptr[0]);
	else
		snprintf(glyph->text, sizeof(glyph->text), "<U+%04" PRIX32 ">", code);
	glyph->len = glyph->cells = (uint8_t)strlen(glyph->text);
	glyph->escaped = true;
	*in = slice_from(*in, MAX(len, 1));
}

bool text_next(struct slice *in, struct glyph *ret)
{
	if (!in->len)
		return false;
	uint32_t code = 0;
	size_t len = utf8_decode(*in, &code);
	int cells = 0;

	if (len && !utf8_is_hidden(code))
		cells = len == 1 ? 1 : wcwidth((wchar_t)code);
	*ret = (struct glyph){0};
	if (cells <= 0 || (len > 1 && !unicode)) {
		take_escape(in, len, code, ret);
		return true;
	}
	ret->cells = (uint8_t)cells;
	take_bytes(in, len, ret);
	if (unicode)
		take_marks(in, code, ret);
	return true;
}

size_t text_clip(struct buf *out, struct slice in, size_t cells)
{
	size_t used = 0;

	for (struct glyph glyph; cells && text_next(&in, &glyph); used += glyph.cells) {
		/* Only the last glyph may take the cell that the mark of a cut needs. */
		if (used + glyph.cells + (in.len > 0) > cells) {
			buf_add_str(out, text_ellipsis());
			return used + 1;
		}
		buf_add(out, slice_of(glyph.text, glyph.len));
	}
	return used;
}

void text_escape(struct buf *out, struct slice in)
{
	text_clip(out, in, SIZE_MAX);
}

struct short_text text_count(uint64_t count)
{
	struct short_text out = count < 1000 ? (struct short_text){0} : text_count(count / 1000);
	size_t len = strlen(out.text);

	snprintf(out.text + len, sizeof(out.text) - len, len ? ",%03d" : "%d", (int)(count % 1000));
	return out;
}

struct short_text text_amount(uint64_t count, const char *noun)
{
	struct short_text out = text_count(count);
	size_t len = strlen(out.text);

	snprintf(out.text + len, sizeof(out.text) - len, " %s%s", noun, plural(count));
	return out;
}
