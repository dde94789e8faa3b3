#include "schema/codec/json_write.h"

#include "schema/base/timestamp.h"
#include "schema/base/utf8.h"

/* Without printf, since a sender can make every byte of a request need it. */
static void add_unit(struct buf *out, uint32_t unit)
{
	uint8_t *at = buf_reserve(out, 6);

	at[0] = '\\';
	at[1] = 'u';
	for (size_t i = 0; i < 4; i++)
		at[5 - i] = (uint8_t) "0123456789abcdef"[unit >> (4 * i) & 0xf];
	out->len += 6;
}

void json_add_escape(struct buf *out, uint32_t code)
{
	if (code == '"' || code == '\\' || code == '\n' || code == '\t' || code == '\r') {
		buf_add_byte(out, '\\');
		buf_add_byte(out, code < ' ' ? (uint8_t) "tn  r"[code - '\t'] : (uint8_t)code);
	} else if (code < 0x10000) {
		add_unit(out, code);
	} else {
		add_unit(out, 0xd7c0 + (code >> 10));
		add_unit(out, 0xdc00 + (code & 0x3ff));
	}
}

void json_add_safe(struct buf *out, struct slice text, bool quoted)
{
	size_t plain = 0;

	while (plain < text.len) {
		uint32_t code = text.ptr[plain];

		if (code >= ' ' && code < 0x7f && (quoted || (code != '"' && code != '\\'))) {
			plain++;
			continue;
		}
		size_t len = utf8_decode(slice_from(text, plain), &code);

		if (len > 1 && !utf8_is_hidden(code)) {
			plain += len;
			continue;
		}
		/* Raw surrogates in JSON text are invalid bytes like any others. */
		if (!len || (quoted && utf8_is_surrogate(code))) {
			code = 0xdc00U + text.ptr[plain];
			len = 1;
		}
		buf_add(out, slice_head(text, plain));
		json_add_escape(out, code);
		text = slice_from(text, plain + len);
		plain = 0;
	}
	buf_add(out, text);
}

void json_add_string(struct buf *out, struct slice text)
{
	buf_add_byte(out, '"');
	json_add_safe(out, text, false);
	buf_add_byte(out, '"');
}

void json_add_comma(struct buf *out)
{
	if (out->len && out->ptr[out->len - 1] != '{' && out->ptr[out->len - 1] != '[')
		buf_add_byte(out, ',');
}

void json_put_key(struct buf *out, const char *key)
{
	json_add_comma(out);
	json_add_string(out, slice_str(key));
	buf_add_byte(out, ':');
}

void json_put_string(struct buf *out, const char *key, struct slice text)
{
	json_put_key(out, key);
	json_add_string(out, text);
}

void json_put_count(struct buf *out, const char *key, uint64_t count)
{
	json_put_key(out, key);
	buf_printf(out, "%" PRIu64, count);
}

void json_put_bool(struct buf *out, const char *key, bool value)
{
	json_put_key(out, key);
	buf_add_str(out, value ? "true" : "false");
}

void json_put_time(struct buf *out, const char *key, int64_t time)
{
	json_put_key(out, key);
	if (time == TIME_NONE)
		buf_add_str(out, "null");
	else
		buf_printf(out, "\"%s\"", time_rfc3339(time).text);
}
