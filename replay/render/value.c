#include "replay/render/value.h"

#include "schema/base/encoding.h"
#include "schema/base/text.h"
#include "schema/base/utf8.h"
#include "schema/proof/hash.h"

#define BLOB_MIN (4 * KIB)
#define INDENT 2
#define INDENT_MAX 40

bool blob_decode(struct slice text, struct buf *out)
{
	size_t mark = slice_find(slice_head(text, 128), SLICE(";base64,"));

	if (slice_starts(text, SLICE("data:")) && mark != SLICE_NOT_FOUND)
		text = slice_from(text, mark + sizeof(";base64,") - 1);
	return text.len >= 64 && slice_find(slice_head(text, 64), SLICE(" ")) == SLICE_NOT_FOUND &&
	       base64_decode(text, out);
}

void blob_keep_largest(struct json value, struct buf *out)
{
	struct slice rest = json_raw(value);
	struct arena arena = {0};
	struct buf bytes = {0};
	struct json token;

	while (json_next_token(&rest, &token)) {
		bytes.len = 0;
		if (token.len > out->len && json_type(token) == JSON_STRING &&
		    blob_decode(json_text(token, &arena), &bytes) && bytes.len > out->len)
			buf_set(out, buf_slice(&bytes));
		arena_reset(&arena);
	}
	arena_free(&arena);
	buf_free(&bytes);
}

static const char *media_type(struct slice bytes)
{
	static const struct {
		const char *magic, *type;
	} known[] = {{"\x89PNG", "image/png"},	      {"\xff\xd8\xff", "image/jpeg"},
		     {"GIF8", "image/gif"},	      {"RIFF", "image/webp or audio/wav"},
		     {"%PDF", "application/pdf"},     {"PK\3\4", "application/zip"},
		     {"\x1f\x8b", "application/gzip"}};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (slice_starts(bytes, slice_str(known[i].magic)))
			return known[i].type;
	return NULL;
}

bool blob_describe(struct slice text, struct buf *out)
{
	struct buf bytes = {0};
	bool decoded = blob_decode(text, &bytes);
	const char *type = decoded ? media_type(buf_slice(&bytes)) : NULL;
	/* Encoded text may be a secret on its way out, so that stays in sight unless it is huge. */
	bool blob = type || (decoded && text.len >= BLOB_MIN &&
			     (text.len > 64 * KIB || !utf8_valid(buf_slice(&bytes))));

	if (blob)
		buf_printf(out, "[base64 %s, %s, sha256 %.16s]", type ? type : "data",
			   text_bytes(bytes.len).text, hash_hex(hash_of(buf_slice(&bytes))).text);
	buf_free(&bytes);
	return blob;
}

struct printer {
	struct page *page;
	bool exact;
	unsigned indent, depth;
	struct buf line;
	bool below; /* the last value was set out below its key */
};

static unsigned indent_of(const struct printer *printer)
{
	return printer->indent + MIN(printer->depth * INDENT, INDENT_MAX);
}

static void end_line(struct printer *printer)
{
	if (printer->line.len)
		page_add(printer->page, LINE_TEXT, indent_of(printer),
			 arena_copy(&printer->page->arena, buf_slice(&printer->line)));
	printer->line.len = 0;
}

static void add_string(struct printer *printer, struct json token, bool is_key)
{
	struct slice text = printer->exact || is_key ? (struct slice){0}
						     : json_text(token, &printer->page->arena);

	if (blob_describe(text, &printer->line))
		return;
	printer->below = slice_find(slice_trim(text), SLICE("\n")) != SLICE_NOT_FOUND;
	if (!printer->below) {
		buf_add(&printer->line, json_raw(token));
		return;
	}
	buf_add_byte(&printer->line, '|');
	end_line(printer);
	page_add_text(printer->page, LINE_TEXT, indent_of(printer) + INDENT, 0, text);
}

static void print_tokens(struct printer *printer, struct json value)
{
	struct slice rest = json_raw(value);
	struct json token;

	while (!printer->page->full && json_next_token(&rest, &token)) {
		uint8_t mark = token.ptr[0];
		struct slice after = slice_trim(rest);
		bool below = printer->below;

		printer->below = false;
		if (mark == '"') {
			add_string(printer, token, slice_starts(after, SLICE(":")));
		} else if ((mark == '{' || mark == '[') && after.ptr[0] == mark + 2) {
			buf_printf(&printer->line, "%c%c", mark, mark + 2);
			rest = slice_from(after, 1);
		} else if (mark == '{' || mark == '[' || (mark == ',' && !below)) {
			buf_add_byte(&printer->line, mark);
			end_line(printer);
			printer->depth += mark != ',';
		} else if (mark == '}' || mark == ']') {
			end_line(printer);
			printer->depth--;
			buf_add_byte(&printer->line, mark);
		} else if (mark != ',') {
			buf_add(&printer->line, mark == ':' ? SLICE(": ") : json_raw(token));
		}
	}
	end_line(printer);
	buf_free(&printer->line);
}

void render_json(struct page *page, struct json value)
{
	print_tokens(&(struct printer){.page = page, .exact = true}, value);
}

void render_value(struct page *page, struct json value, unsigned indent)
{
	struct buf blob = {0};
	struct slice text = json_text(value, &page->arena);

	if (json_type(value) != JSON_STRING)
		print_tokens(&(struct printer){.page = page, .indent = indent}, value);
	else if (blob_describe(text, &blob))
		page_add(page, LINE_ASIDE, indent, arena_adopt(&page->arena, &blob));
	else
		page_add_text(page, LINE_TEXT, indent, 0, text);
}

void render_member(struct page *page, struct slice key, struct json value)
{
	struct printer printer = {.page = page};
	struct slice text = json_text(value, &page->arena);

	buf_add(&printer.line, key);
	buf_add_str(&printer.line, ": ");
	if (json_type(value) == JSON_STRING && text.len &&
	    slice_find(text, SLICE("\n")) == SLICE_NOT_FOUND) {
		if (!blob_describe(text, &printer.line))
			buf_add(&printer.line, text);
		value = (struct json){0};
	}
	print_tokens(&printer, value);
}
