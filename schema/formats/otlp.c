/*
 * OpenTelemetry's traces and logs. A session's name may come last, with the root span, so the trace
 * is what is stored and the name is derived. A name on the resource is there for every span.
 */
#include "schema/adapters/members.h"
#include "schema/adapters/spans.h"
#include "schema/codec/json_build.h"

static bool otlp_file(struct slice payload, struct arena *arena, struct filing *ret,
		      struct err *err)
{
	struct otlp_item item;

	if (!otlp_item_parse(payload, &item, err))
		return false;
	struct json trace = span_id_of(item.value, "traceId", arena);
	struct json span = span_id_of(item.value, "spanId", arena);

	ret->session =
		members_either(conventions_session(attributes_of(item.resource, arena)), trace);
	if (!json_given(ret->session))
		ret->session = conventions_session(attributes_of(item.value, arena));
	if (!json_given(ret->session))
		ret->session = attributes_peek(attributes_of(item.resource, arena), "service.name");
	ret->id = item.signal == OTLP_TRACES && span.len
			  ? json_quote(arena, arena_printf(arena, "%.*s-%.*s",
							   SLICE_FMT(json_text(trace, arena)),
							   SLICE_FMT(json_text(span, arena))))
			  : adapter_id_of_bytes(payload, arena);
	return true;
}

static void otlp_read(struct reading *reading, const struct record *records, size_t count)
{
	struct trace trace = {0};
	bool counting = reading->counting;

	/* Messages are put together from attributes, and even a count needs them. */
	reading->counting = false;
	trace_read(&trace, reading, records, count);
	trace_emit(&trace, reading);
	reading->counting = counting;
	free(trace.spans.items);
}

const struct adapter adapter_otlp = {
	.name = "otlp",
	.summary = "OpenTelemetry traces and logs, in JSON or protobuf",
	.number = 10,
	.takes_protobuf = true,
	.detect = otlp_request_detect,
	.split = otlp_request_split,
	.file = otlp_file,
	.read_all = otlp_read,
};
