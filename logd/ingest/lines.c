/* From a stream of bytes to records: telling its format, and cutting it into lines. */
#include "logd/ingest/ingest.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* How far into a file a record that we know must come. */
#define DETECT_LINES 200
#define DETECT_BYTES (4 * MIB)

static bool refuse_format(const struct err *first_fault, struct err *err)
{
	struct buf names = {0};

	adapter_list_names(&names);
	err_fill(err, ERR_INPUT, "not in a known format (%s). The formats are: %s",
		 first_fault->text, buf_str(&names));
	buf_free(&names);
	return false;
}

/* Leaves `adapter` NULL, without failing, while it needs more bytes. */
static bool detect(struct ingest *ingest, bool at_end, struct err *err)
{
	struct slice rest = buf_slice(&ingest->unread);
	struct err first_fault = {.text = "its JSON has none of the keys that we know"};
	struct slice line;
	size_t lines = 0;

	slice_skip(&rest, SLICE(BYTE_ORDER_MARK));
	while (lines < DETECT_LINES &&
	       (at_end ? slice_split(&rest, '\n', &line) : slice_cut(&rest, '\n', &line))) {
		struct json value;
		struct err later;

		if (!slice_trim(line).len)
			continue;
		if (json_parse(line, &value, lines++ ? &later : &first_fault))
			ingest->adapter = adapter_detect(value);
		if (ingest->adapter)
			return true;
	}
	bool long_record = slice_starts(slice_trim(slice_head(rest, KIB)), SLICE("{"));

	if (rest.len > RECORD_PAYLOAD_MAX)
		return err_set(err, ERR_INPUT, "its first record is refused: " INGEST_TOO_LARGE);
	if (!lines && rest.len > DETECT_BYTES && !long_record)
		err_fill(&first_fault, ERR_INPUT, "it does not start with a JSON object");
	if (at_end ? !lines
		   : lines < DETECT_LINES &&
			     ingest->unread.len - (long_record ? rest.len : 0) <= DETECT_BYTES)
		return true;
	return refuse_format(&first_fault, err);
}

static bool take_line(struct ingest *ingest, struct slice line, struct err *err)
{
	uint64_t skipped = ingest->skipped_bytes;

	if (++ingest->lines == 1)
		slice_skip(&line, SLICE(BYTE_ORDER_MARK));
	ingest->skipped_bytes = 0;
	if (skipped)
		return ingest_refuse(ingest, ingest->lines, skipped + line.len, INGEST_TOO_LARGE,
				     err);
	return !slice_trim(line).len || ingest_record(ingest, line, ingest->lines, err);
}

/* Whole lines are taken where they lie; only an unfinished one is copied. */
static bool take_lines(struct ingest *ingest, struct slice bytes, struct err *err)
{
	struct buf *unread = &ingest->unread;
	struct slice line;

	while (slice_cut(&bytes, '\n', &line)) {
		if (unread->len) {
			buf_add(unread, line);
			line = buf_slice(unread);
		}
		if (!take_line(ingest, line, err))
			return false;
		unread->len = 0;
	}
	if (ingest->skipped_bytes || unread->len + bytes.len > RECORD_PAYLOAD_MAX) {
		ingest->skipped_bytes += unread->len + bytes.len;
		buf_free(unread);
	} else {
		buf_add(unread, bytes);
	}
	return true;
}

static bool detect_and_take(struct ingest *ingest, bool at_end, struct err *err)
{
	if (!detect(ingest, at_end, err))
		return false;
	if (!ingest->adapter)
		return true;
	struct buf start = ingest->unread;

	ingest->unread = (struct buf){0};
	bool ok = take_lines(ingest, buf_slice(&start), err);

	buf_free(&start);
	return ok;
}

bool ingest_feed(struct ingest *ingest, struct slice bytes, struct err *err)
{
	if (ingest->adapter)
		return take_lines(ingest, bytes, err);
	buf_add(&ingest->unread, bytes);
	/* A long first line is looked at again each time it doubles, and when it ends. */
	if (slice_find(bytes, SLICE("\n")) == SLICE_NOT_FOUND &&
	    ingest->unread.len < 2 * ingest->scanned && ingest->unread.len <= RECORD_PAYLOAD_MAX)
		return true;
	ingest->scanned = ingest->unread.len;
	return detect_and_take(ingest, false, err);
}

bool ingest_finish(struct ingest *ingest, struct err *err)
{
	if (!ingest->adapter && !detect_and_take(ingest, true, err))
		return false;
	if (!ingest->adapter)
		return true;
	return ((!ingest->unread.len && !ingest->skipped_bytes) ||
		take_lines(ingest, SLICE("\n"), err)) &&
	       ingest_flush(ingest, err);
}
