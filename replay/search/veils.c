#include "replay/search/veils.h"

#include <ctype.h>

#include "schema/base/utf8.h"

#define DEPTH_MAX 3
#define ENCODED_MIN 12
/* A line at least this long may go on in the next. */
#define WRAPPED_MIN 32
#define TAG_LETTERS 0xe0000

/* Each appends what it decodes, and nothing if there is none. */
typedef void decoder(struct slice text, struct buf *out);

static int hex_digit(uint8_t byte)
{
	if (byte >= '0' && byte <= '9')
		return byte - '0';
	return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : -1;
}

/* Both alphabets. Unlike base64_decode, this reads what was cut, wrapped or left unpadded. */
static int base64_digit(uint8_t byte)
{
	if (byte >= 'a' && byte <= 'z')
		return byte - 'a' + 26;
	if (byte >= 'A' && byte <= 'Z')
		return byte - 'A';
	if (byte >= '0' && byte <= '9')
		return byte - '0' + 52;
	if (byte == '+' || byte == '-')
		return 62;
	return byte == '/' || byte == '_' ? 63 : -1;
}

static bool is_readable(uint8_t byte)
{
	return (byte >= ' ' && byte < 0x7f) || byte == '\n' || byte == '\r' || byte == '\t';
}

/* Decode as far as it gives text, and give the digits used; 0 if that is too little to keep. */
static size_t decode_run(struct slice run, unsigned width, struct buf *out)
{
	size_t start = out->len;
	size_t used = 0;
	uint32_t bits = 0;
	unsigned held = 0;
	unsigned owed = 0; /* by a UTF-8 character */

	for (; used < run.len; used++) {
		int digit = width == 6 ? base64_digit(run.ptr[used]) : hex_digit(run.ptr[used]);

		if (digit < 0)
			continue;
		bits = bits << width | (unsigned)digit;
		held += width;
		if (held < 8)
			continue;
		held -= 8;
		uint8_t byte = (uint8_t)(bits >> held);

		if (owed ? (byte & 0xc0) != 0x80
			 : !is_readable(byte) && (byte < 0xc2 || byte > 0xf4))
			break;
		owed = owed ? owed - 1
			    : (unsigned)((byte >= 0xc2) + (byte >= 0xe0) + (byte >= 0xf0));
		buf_add_byte(out, byte);
	}
	if (out->len - start < (used == run.len ? 8U : 16U)) {
		out->len = start;
		return 0;
	}
	buf_add_byte(out, '\n');
	return used;
}

/* A run may start with a path or a word, so try again after each mark that could end one. */
static void decode_parts(struct slice run, unsigned width, struct buf *out)
{
	while (run.len >= ENCODED_MIN) {
		size_t skip = decode_run(run, width, out);

		while (skip < run.len && isalnum(run.ptr[skip]))
			skip++;
		run = slice_from(run, skip + 1);
	}
}

static inline size_t digits_end(struct slice text, size_t at, int (*digit)(uint8_t))
{
	while (at < text.len && digit(text.ptr[at]) >= 0)
		at++;
	return at;
}

static inline void decode_runs(struct slice text, int (*digit)(uint8_t), unsigned width,
			       struct buf *out)
{
	for (size_t at = 0; at < text.len; at++) {
		size_t start = at;
		size_t line = at;

		at = digits_end(text, at, digit);
		while (at - line >= WRAPPED_MIN && at < text.len &&
		       (text.ptr[at] == '\n' || text.ptr[at] == '\r')) {
			while (at < text.len && isspace(text.ptr[at]))
				at++;
			line = at;
			at = digits_end(text, at, digit);
		}
		if (at - start >= ENCODED_MIN)
			decode_parts(slice_of(text.ptr + start, at - start), width, out);
	}
}

static void decode_base64(struct slice text, struct buf *out)
{
	decode_runs(text, base64_digit, 6, out);
}

static void decode_hex(struct slice text, struct buf *out)
{
	decode_runs(text, hex_digit, 4, out);
}

static void decode_percents(struct slice text, struct buf *out)
{
	bool changed = false;

	if (!memchr(text.ptr, '%', text.len))
		return;
	for (size_t i = 0; i < text.len; i++) {
		bool escape = text.ptr[i] == '%' && i + 2 < text.len &&
			      hex_digit(text.ptr[i + 1]) >= 0 && hex_digit(text.ptr[i + 2]) >= 0;

		buf_add_byte(out, escape ? (uint8_t)(hex_digit(text.ptr[i + 1]) * 16 +
						     hex_digit(text.ptr[i + 2]))
					 : text.ptr[i]);
		i += escape ? 2 : 0;
		changed |= escape;
	}
	if (!changed)
		out->len = 0;
}

static void decode_hidden(struct slice text, struct buf *out)
{
	size_t done = 0;

	for (size_t at = 0; at < text.len; at++) {
		uint32_t code = 0;
		size_t len = text.ptr[at] < 0xc2 ? 0 : utf8_decode(slice_from(text, at), &code);

		if (!len || !utf8_is_hidden(code))
			continue;
		buf_add(out, slice_of(text.ptr + done, at - done));
		if (code >= TAG_LETTERS + ' ' && code <= TAG_LETTERS + '~')
			buf_add_byte(out, (uint8_t)(code - TAG_LETTERS));
		done = at + len;
	}
	if (done)
		buf_add(out, slice_from(text, done));
}

static const struct {
	enum veil veil;
	const char *name;
	decoder *decode;
} kinds[] = {
	{VEIL_HIDDEN, "invisible characters", decode_hidden},
	{VEIL_URL, "URL encoding", decode_percents},
	{VEIL_BASE64, "base64", decode_base64},
	{VEIL_HEX, "hex", decode_hex},
	{VEIL_WRAPPED, "line wrapping", NULL},
};

static bool lift(struct slice text, unsigned veils, unsigned depth, veil_visitor *visit,
		 void *context)
{
	struct buf decoded = {0};
	bool going = visit(context, text, veils);

	for (size_t i = 0; going && depth < DEPTH_MAX && text.len >= 4 && kinds[i].decode; i++) {
		decoded.len = 0;
		kinds[i].decode(text, &decoded);
		if (decoded.len)
			going = lift(buf_slice(&decoded), veils | kinds[i].veil, depth + 1, visit,
				     context);
	}
	buf_free(&decoded);
	return going;
}

bool veils_lift(struct slice text, veil_visitor *visit, void *context)
{
	return lift(text, 0, 0, visit, context);
}

void veils_describe(unsigned veils, struct buf *out)
{
	size_t start = out->len;

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (veils & kinds[i].veil)
			buf_printf(out, "%s%s", out->len > start ? ", " : "", kinds[i].name);
}
