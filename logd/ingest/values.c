/* Finds the ends of JSON values that are pretty-printed, concatenated or items of an array. */
#include "logd/ingest/frames.h"
#include "schema/codec/json_scan.h"

enum action {
	GO_ON,
	START_LIST,
	START_VALUE, /* and look at the byte again */
	END_BEFORE,  /* the same */
	END_AFTER,
};

bool values_end_one(struct framer *framer, struct err *err)
{
	struct value_scan *scan = &framer->scan;
	struct slice text = slice_trim(buf_slice(&framer->unread));
	struct buf line = {0};

	slice_skip(&text, SLICE(BYTE_ORDER_MARK));
	scan->last_place = MAX(scan->last_place + 1, scan->first_line);
	const struct frame frame = {frame_on_one_line(text, &line), scan->last_place,
				    framer->skipped};
	bool ok = (!text.len && !frame.skipped) || framer->take(framer->context, &frame, err);

	scan->in_value = scan->in_string = scan->escaped = scan->broken = scan->indented = false;
	scan->depth = 0;
	framer->unread.len = 0;
	framer->skipped = 0;
	buf_free(&line);
	return ok;
}

/* A line that opens a value no further in than the present one began shows that one to be torn. */
static bool starts_afresh(const struct value_scan *scan, uint8_t byte)
{
	bool value_due = scan->last == '[' || scan->last == ',' || scan->last == ':';

	return (byte == '{' || byte == '[') && scan->indent <= scan->first_indent &&
	       (scan->broken || scan->indented || !value_due);
}

static enum action between_values(struct value_scan *scan, uint8_t byte)
{
	if (byte == ',')
		return GO_ON;
	if (byte != (scan->in_list ? ']' : '['))
		return START_VALUE;
	scan->in_list = !scan->in_list;
	return scan->in_list ? START_LIST : GO_ON;
}

static enum action inside_value(struct value_scan *scan, uint8_t byte)
{
	if (scan->broken)
		return GO_ON;
	if (!scan->depth && scan->in_list && (byte == ',' || byte == ']'))
		return END_BEFORE;
	scan->last = byte;
	scan->in_string = byte == '"';
	scan->depth += byte == '{' || byte == '[';
	return (byte == '}' || byte == ']') && scan->depth && !--scan->depth ? END_AFTER : GO_ON;
}

static enum action at_newline(struct framer *framer)
{
	struct value_scan *scan = &framer->scan;

	if (scan->in_value && !scan->depth)
		return END_BEFORE;
	scan->broken |= scan->in_string;
	scan->in_string = scan->escaped = scan->line_begun = false;
	scan->indent = 0;
	framer->lines++;
	return GO_ON;
}

static enum action look_at(struct framer *framer, uint8_t byte)
{
	struct value_scan *scan = &framer->scan;
	bool first_on_line = !scan->line_begun;

	if (byte == '\n')
		return at_newline(framer);
	if (scan->in_string) {
		scan->in_string = scan->escaped || byte != '"';
		scan->escaped = !scan->escaped && byte == '\\';
		return GO_ON;
	}
	if (byte == ' ' || byte == '\t' || byte == '\r') {
		scan->indent += first_on_line;
		return GO_ON;
	}
	scan->line_begun = true;
	if (!scan->in_value)
		return between_values(scan, byte);
	if (first_on_line && starts_afresh(scan, byte))
		return END_BEFORE;
	scan->indented |= first_on_line && scan->indent > scan->first_indent;
	return inside_value(scan, byte);
}

bool values_feed(struct framer *framer, struct slice bytes, struct err *err)
{
	struct value_scan *scan = &framer->scan;
	size_t from = 0;

	for (size_t at = 0; at < bytes.len;) {
		if (scan->in_string && !scan->escaped)
			at = (size_t)(json_find_special(bytes.ptr + at, bytes.ptr + bytes.len - 1) -
				      bytes.ptr);
		enum action action = look_at(framer, bytes.ptr[at]);

		at += action != START_VALUE && action != END_BEFORE;
		if (action == START_VALUE) {
			from = at;
			scan->in_value = true;
			scan->first_indent = scan->indent;
			scan->first_line = framer->lines + 1;
		} else if (action == START_LIST) {
			if (!framer->take(framer->context, &(struct frame){0}, err))
				return false;
		} else if (action != GO_ON) {
			framer_keep(framer, slice_of(bytes.ptr + from, at - from));
			if (!values_end_one(framer, err))
				return false;
		}
	}
	if (scan->in_value)
		framer_keep(framer, slice_from(bytes, from));
	return true;
}
