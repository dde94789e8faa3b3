#include "schema/adapters/spans.h"

#include <ctype.h>

#include "schema/adapters/members.h"
#include "schema/base/encoding.h"
#include "schema/base/timestamp.h"
#include "schema/codec/json_build.h"

struct json span_id_of(struct json object, const char *field, struct arena *arena)
{
	struct json value = otlp_field(object, field);
	struct slice text = json_given(value) ? json_text(value, arena) : (struct slice){0};
	struct buf bytes = {0};
	struct buf hex = {0};
	bool zero = true;

	if (slice_ends(text, SLICE("=")) && base64_decode(text, &bytes))
		hex_add(&hex, buf_slice(&bytes));
	else
		buf_add(&hex, text);
	for (size_t i = 0; i < hex.len; i++) {
		hex.ptr[i] = (uint8_t)(isxdigit(hex.ptr[i]) ? tolower(hex.ptr[i]) : hex.ptr[i]);
		zero &= hex.ptr[i] == '0';
	}
	value = zero ? (struct json){0} : json_quote(arena, buf_slice(&hex));
	buf_free(&bytes);
	buf_free(&hex);
	return value;
}

static int64_t nanoseconds(struct json object, const char *field)
{
	return (int64_t)MIN(json_count(otlp_field(object, field)), INT64_MAX);
}

static void read_span(struct reading *reading, struct trace_span *span)
{
	struct json value = span->item.value;

	span->attributes = attributes_of(value, reading->arena);
	if (span->item.signal == OTLP_LOGS) {
		span->name = members_either(otlp_field(value, "eventName"),
					    ATTRIBUTES_TAKE(span->attributes, "event.name"));
		span->parent = span_id_of(value, "spanId", reading->arena);
		span->start = nanoseconds(value, "timeUnixNano");
		span->start =
			span->start ? span->start : nanoseconds(value, "observedTimeUnixNano");
	} else {
		span->name = json_get(value, "name");
		span->id = span_id_of(value, "spanId", reading->arena);
		span->parent = span_id_of(value, "parentSpanId", reading->arena);
		span->start = nanoseconds(value, "startTimeUnixNano");
	}
	span->end = MAX(span->start, nanoseconds(value, "endTimeUnixNano"));
	span->meaning = conventions_read(reading, span->attributes, span->name);
}

/* Tell each span's ancestors of it, as far as one that knows already, which also ends a ring. */
static void relate(struct trace *trace)
{
	struct trace_span *spans = trace->spans.items;
	struct map places = {0};

	for (size_t i = trace->spans.len; i-- > 0;)
		if (spans[i].id.len)
			*map_put(&places, json_raw(spans[i].id)) = i + 1;
	for (size_t i = 0; i < trace->spans.len; i++) {
		bool tokens = spans[i].meaning.tokens_in || spans[i].meaning.tokens_out;
		bool model = spans[i].meaning.role == SPAN_MODEL;

		trace->about_agents |= spans[i].meaning.role != SPAN_PLAIN;
		for (size_t at = i + 1; (tokens || model) &&
					(at = map_get(&places, json_raw(spans[at - 1].parent)));) {
			struct trace_span *above = &spans[at - 1];

			/* A model that a tool calls is not the one that called the tool. */
			tokens &= !above->tokens_below && above->meaning.role != SPAN_TOOL;
			model &= !above->model_below && above->meaning.role != SPAN_TOOL;
			above->tokens_below |= tokens;
			above->model_below |= model;
		}
	}
	map_free(&places);
}

void trace_read(struct trace *trace, struct reading *reading, const struct record *records,
		size_t count)
{
	struct json name = {0};

	for (size_t i = 0; i < count; i++) {
		struct trace_span span = {.record = &records[i]};
		struct err err;

		if (!otlp_item_parse(records[i].payload, &span.item, &err)) {
			reading_unparsed(reading, &records[i], err.text);
			continue;
		}
		read_span(reading, &span);
		name = members_either(name, span.meaning.session);
		*LIST_PUSH(&trace->spans) = span;
	}
	if (members_filled(name))
		reading_name_session(reading, json_text(name, reading->arena));
	relate(trace);
}
