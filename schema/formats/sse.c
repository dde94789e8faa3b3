/* A model's streamed answers as `curl -N` saves them. Each line is a record, and a file a session.
 */
#include "schema/adapters/streams.h"

static bool sse_detect_line(struct slice line)
{
	return slice_starts(line, SLICE("data: {\"")) || slice_starts(line, SLICE("data:{\"")) ||
	       slice_starts(line, SLICE("event: message_start")) ||
	       slice_starts(line, SLICE("event: response."));
}

static bool sse_file(struct slice payload, struct arena *arena, struct filing *ret, struct err *err)
{
	static const char *const starts[] = {":", "data:", "event:", "id:", "retry:"};

	(void)arena;
	*ret = (struct filing){0};
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (slice_starts(payload, slice_str(starts[i])))
			return true;
	return err_set(err, ERR_INPUT, "not a line of server-sent events");
}

static bool starts_answer(struct slice line)
{
	return slice_is(line, "event: message_start") || slice_is(line, "event: response.created");
}

static void emit_answer(struct reading *reading, struct buf *stream, uint64_t record)
{
	if (stream->len)
		stream_emit(reading, buf_slice(stream), (struct event){.record = record});
	stream->len = 0;
}

/* Blank lines are not stored, but these APIs give each event one line of data. */
static void sse_read_all(struct reading *reading, const struct record *records, size_t count)
{
	struct buf stream = {0};
	struct filing filing;
	uint64_t first = 0;
	struct err err;

	for (size_t i = 0; i < count; i++) {
		struct slice line = slice_trim(records[i].payload);

		if (!sse_file(records[i].payload, reading->arena, &filing, &err))
			reading_unparsed(reading, &records[i], err.text);
		if (starts_answer(line))
			emit_answer(reading, &stream, first);
		if (!slice_starts(records[i].payload, SLICE("data:")))
			continue;
		first = stream.len ? first : records[i].seq;
		buf_add(&stream, line);
		buf_add_str(&stream, "\n\n");
		if (slice_is(line, "data: [DONE]"))
			emit_answer(reading, &stream, first);
	}
	emit_answer(reading, &stream, first);
	buf_free(&stream);
}

const struct adapter adapter_sse = {
	.name = "sse",
	.summary = "A model's streamed answers, as server-sent events",
	.number = 17,
	.one_session = true,
	.detect_line = sse_detect_line,
	.file = sse_file,
	.read_all = sse_read_all,
};
