#include "logd/ingest/utf16.h"

#include "schema/base/utf8.h"

static uint32_t unit_at(const uint8_t *at, bool big)
{
	return (uint32_t)at[!big] << 8 | at[big];
}

static bool starts_text(uint32_t unit)
{
	return unit == 0xfeff || unit == '{' || unit == '[';
}

/* Half a pair is kept in its three-byte form, and half a unit as it is. */
static void convert(struct utf16 *reader, bool at_end)
{
	bool big = reader->order == UTF16_BIG;
	struct slice rest = buf_slice(&reader->unread);

	reader->text.len = 0;
	while (rest.len >= 2) {
		uint32_t code = unit_at(rest.ptr, big);
		bool high = (code & 0xfc00) == 0xd800;

		if (high && rest.len < 4 && !at_end)
			break;
		rest = slice_from(rest, 2);
		if (high && rest.len >= 2 && (unit_at(rest.ptr, big) & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(rest.ptr, big) & 0x3ff));
			rest = slice_from(rest, 2);
		}
		utf8_add(&reader->text, code);
	}
	if (at_end)
		buf_add(&reader->text, rest);
	buf_drop(&reader->unread, reader->unread.len - (at_end ? 0 : rest.len));
}

struct slice utf16_feed(struct utf16 *reader, struct slice bytes, bool at_end)
{
	if (reader->order == UTF16_NOT)
		return bytes;
	if (reader->unread.len || reader->order != UTF16_UNDECIDED || bytes.len < 2) {
		buf_add(&reader->unread, bytes);
		bytes = buf_slice(&reader->unread);
	}
	if (reader->order == UTF16_UNDECIDED) {
		if (bytes.len < 2)
			return at_end ? bytes : (struct slice){0};
		if (!starts_text(unit_at(bytes.ptr, false)) &&
		    !starts_text(unit_at(bytes.ptr, true))) {
			reader->order = UTF16_NOT;
			return bytes;
		}
		reader->order = starts_text(unit_at(bytes.ptr, true)) ? UTF16_BIG : UTF16_LITTLE;
		if (!reader->unread.len)
			buf_add(&reader->unread, bytes);
	}
	convert(reader, at_end);
	return buf_slice(&reader->text);
}

void utf16_free(struct utf16 *reader)
{
	buf_free(&reader->unread);
	buf_free(&reader->text);
}
