/* Ranks a session's sources, runs the stages of joining, and lists the steps. */
#include <stdlib.h>

#include "schema/derive/recording.h"
#include "schema/join/reports.h"

static enum source_rank rank_format(uint16_t format)
{
	const struct adapter *adapter = adapter_by_number(format);

	if (format == RECORDING_FORMAT)
		return RANK_RECORDER;
	if (adapter && adapter->is_transcript)
		return RANK_TRANSCRIPT;
	return adapter && adapter->has_traces ? RANK_TELEMETRY : RANK_OTHER;
}

/* The count of sources if the format is not listed. */
static size_t source_of(const struct join *join, uint16_t format)
{
	size_t source = 0;

	while (source < join->source_count && join->sources[source].format != format)
		source++;
	return source;
}

/* Not by arrival: the same records give the same steps whichever source came first. */
static int by_rank(const void *left, const void *right)
{
	const struct join_source *a = left;
	const struct join_source *b = right;

	return a->rank != b->rank ? (int)a->rank - (int)b->rank : a->format - b->format;
}

static void list_sources(struct join *join)
{
	for (size_t i = 0; i < join->input->record_count; i++) {
		const uint16_t format = join->input->records[i].format;

		if (source_of(join, format) == join->source_count &&
		    join->source_count < JOIN_SOURCES_MAX)
			join->sources[join->source_count++] =
				(struct join_source){.format = format, .rank = rank_format(format)};
	}
	qsort(join->sources, join->source_count, sizeof(*join->sources), by_rank);
}

static void list_reports(struct join *join)
{
	const struct join_input *input = join->input;
	uint64_t *parts = mem_zeroed(input->record_count + 1, sizeof(*parts));
	int64_t latest[JOIN_SOURCES_MAX] = {0};

	for (size_t i = 0; i < input->event_count; i++) {
		const struct event *event = &input->events[i];
		const struct join_record *record = mem_find(input->records, input->record_count,
							    sizeof(*record), event->record);
		const size_t source = MIN(source_of(join, record->format), JOIN_SOURCES_MAX - 1);

		if (event->time != TIME_NONE) {
			latest[source] = event->time;
			join->sources[source].timed = true;
		}
		join->sources[source].erased |= event->kind == EVENT_ERASED;
		report_add(join, &(struct report){.event = *event,
						  .record = record,
						  .part = parts[record - input->records]++,
						  .source = source,
						  .place = i + 1,
						  .when = join->sources[source].timed
								  ? latest[source]
								  : record->received});
	}
	free(parts);
}

static const struct joined *attest(struct arena *arena, const struct report *leader)
{
	size_t count = 0;

	for (const struct report *at = leader; at; at = next_report(at))
		count++;
	struct joined *joined =
		arena_alloc(arena, sizeof(*joined) + count * sizeof(*joined->attestations));

	joined->when = leader->when;
	for (const struct report *at = leader; at; at = next_report(at))
		joined->attestations[joined->count++] =
			(struct attestation){at->record->seq, at->part, at->record->format};
	return joined;
}

struct event *join_events(const struct join_input *input, struct arena *arena, size_t *ret_count)
{
	struct join join = {.input = input, .arena = arena};

	list_sources(&join);
	list_reports(&join);
	link_calls(&join);
	match_reports(&join);
	find_disagreements(&join);
	settle_times(&join);
	merge_groups(&join);
	reports_sort(&join.reports);
	struct event *events = mem_resize(NULL, join.reports.len + 1, sizeof(*events));

	*ret_count = 0;
	for (size_t i = 0; i < join.reports.len; i++) {
		const struct report *report = join.reports.items[i];

		if (report->dropped)
			continue;
		events[*ret_count] = report->event;
		events[(*ret_count)++].joined = attest(arena, report);
	}
	free((void *)join.reports.items);
	arena_free(&join.work);
	return events;
}
