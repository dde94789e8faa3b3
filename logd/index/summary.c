#include "logd/index/summary.h"

#include <stdlib.h>

#include "logd/index/traces.h"
#include "schema/base/encoding.h"
#include "schema/derive/derive.h"
#include "schema/proof/fields.h"

enum share_flag {
	SHARE_OPENS = 1 << 0,
	SHARE_UNCOUNTED = 1 << 1,
	SHARE_FLAG_BITS = 2, /* the format lies above them */
};

/* Most numbers are 0, so a mask says which ones follow. */
static void put_numbers(struct buf *out, const uint64_t *numbers, size_t count)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < count; i++)
		mask |= (uint64_t)(numbers[i] != 0) << i;
	varint_add(out, mask);
	for (size_t i = 0; i < count; i++)
		if (numbers[i])
			varint_add(out, numbers[i]);
}

/* `numbers` starts as zeros. */
static bool take_numbers(struct slice *in, uint64_t *numbers, size_t count)
{
	uint64_t mask = 0;

	if (!varint_take(in, &mask) || mask >> count)
		return false;
	for (; mask; mask &= mask - 1)
		if (!varint_take(in, &numbers[__builtin_ctzll(mask)]))
			return false;
	return true;
}

/* Protobuf's zigzag, so that a short way back is a small number too. */
static uint64_t distance(int64_t from, int64_t to)
{
	uint64_t ahead = (uint64_t)to - (uint64_t)from;

	return ahead << 1 ^ (0 - (ahead >> 63));
}

static int64_t after_distance(int64_t from, uint64_t zigzag)
{
	return (int64_t)(((uint64_t)from + (zigzag >> 1 ^ (0 - (zigzag & 1)))) & INT64_MAX);
}

void tally_pack(struct buf *out, const struct tally *tally, int64_t *start)
{
	const uint64_t numbers[] = {tally->steps,
				    distance(*start, tally->start),
				    distance(tally->start, tally->end),
				    tally->tool_calls,
				    tally->tool_results,
				    tally->tokens_in,
				    tally->tokens_out,
				    tally->ended,
				    tally->errors,
				    tally->denials,
				    tally->unparsed,
				    tally->erased,
				    tally->tokens_cached,
				    tally->routine};

	put_numbers(out, numbers, COUNT_OF(numbers));
	*start = tally->start;
}

bool tally_unpack(struct slice *in, struct tally *ret, int64_t *start)
{
	uint64_t numbers[14] = {0};

	if (!take_numbers(in, numbers, COUNT_OF(numbers)))
		return false;
	*start = after_distance(*start, numbers[1]);
	*ret = (struct tally){.steps = numbers[0],
			      .start = *start,
			      .end = after_distance(*start, numbers[2]),
			      .tool_calls = numbers[3],
			      .tool_results = numbers[4],
			      .tokens_in = numbers[5],
			      .tokens_out = numbers[6],
			      .ended = numbers[7] != 0,
			      .errors = numbers[8],
			      .denials = numbers[9],
			      .unparsed = numbers[10],
			      .erased = numbers[11],
			      .tokens_cached = numbers[12],
			      .routine = numbers[13]};
	return true;
}

/* A length of 0 stands for NULL. */
static void put_bytes(struct buf *out, struct slice bytes)
{
	varint_add(out, bytes.ptr ? bytes.len + 1 : 0);
	buf_add(out, bytes);
}

static bool take_bytes(struct slice *in, struct slice *ret)
{
	uint64_t len = 0;

	*ret = (struct slice){0};
	return varint_take(in, &len) && (!len || slice_take(in, len - 1, ret));
}

/* Times are stored as distances from those of the share before. */
static void pack_share(struct buf *out, const struct share *share, int64_t opened, int64_t *start)
{
	const struct session_row *row = &share->row;
	const uint64_t numbers[] = {(uint64_t)row->format << SHARE_FLAG_BITS |
					    (share->opens ? SHARE_OPENS : 0) |
					    (row->counted ? 0 : SHARE_UNCOUNTED),
				    row->records,
				    row->bytes,
				    distance(opened, row->opened),
				    distance(row->opened, row->last),
				    row->sender,
				    row->counted ? row->profile.len : 0,
				    row->notes,
				    MAX(sources_count(&row->sources), 1) - 1};

	put_numbers(out, numbers, COUNT_OF(numbers));
	for (size_t n = 1; n < sources_count(&row->sources); n++)
		varint_add(out, row->sources.formats[n]);
	if (row->counted) {
		buf_add(out, row->profile);
		tally_pack(out, &row->tally, start);
	}
	if (share->opens) {
		put_bytes(out, row->sandbox);
		put_bytes(out, row->name);
	}
}

static void pack_shares(struct summary *summary)
{
	struct session_row before = {0};
	int64_t start = 0;

	for (size_t i = 0; i < summary->shares.len; i++) {
		const struct share *share = &summary->shares.items[i];

		varint_add(&summary->ids, share->row.id - before.id);
		pack_share(&summary->packed, share, before.opened, &start);
		before = share->row;
	}
}

static bool unpack_share(struct share_reader *reader)
{
	struct share *share = &reader->share;
	struct session_row *row = &share->row;
	uint64_t numbers[9] = {0};

	if (!take_numbers(&reader->packed, numbers, COUNT_OF(numbers)))
		return false;
	share->opens = numbers[0] & SHARE_OPENS;
	row->format = (uint16_t)(numbers[0] >> SHARE_FLAG_BITS);
	row->sources = (struct sources){{row->format}};
	for (uint64_t n = 0, format = 0; n < numbers[8]; n++) {
		if (!varint_take(&reader->packed, &format))
			return false;
		sources_add(&row->sources, (uint16_t)format);
	}
	row->counted = row->stands_alone = !(numbers[0] & SHARE_UNCOUNTED);
	row->records = numbers[1];
	row->bytes = numbers[2];
	row->opened = after_distance(row->opened, numbers[3]);
	row->last = after_distance(row->opened, numbers[4]);
	row->sender = numbers[5];
	row->notes = numbers[7];
	row->sandbox = row->name = (struct slice){0};
	if (!row->counted)
		row->tally = (struct tally){0};
	return slice_take(&reader->packed, numbers[6], &row->profile) &&
	       (!row->counted || tally_unpack(&reader->packed, &row->tally, &reader->start)) &&
	       (!share->opens || (take_bytes(&reader->packed, &row->sandbox) &&
				  take_bytes(&reader->packed, &row->name)));
}

bool share_next(struct share_reader *reader)
{
	uint64_t gap = 0;

	if (!varint_take(&reader->ids, &gap))
		return false;
	reader->share.row.id += gap;
	return unpack_share(reader);
}

void share_pack(struct buf *out, const struct share *share)
{
	pack_share(out, share, 0, &(int64_t){0});
}

struct session_row share_unpack(struct slice packed, uint64_t id)
{
	struct share_reader reader = {.packed = packed, .share.row.id = id};

	(void)unpack_share(&reader);
	return reader.share.row;
}

/* Every reader needs these, and would otherwise unpack a block for each. */
static bool keeps_payload(uint8_t kind)
{
	return kind == RECORD_SENDER || kind == RECORD_SENDER_REVOKED || kind == RECORD_ERASE_DONE;
}

static void put_judgement(struct buf *out, const struct record *note)
{
	struct slice fields = note->erased ? (struct slice){0} : note->payload;
	struct buf kept = {0};
	struct slice name;
	struct slice value;
	bool judges = false;

	while (fields_next(&fields, &name, &value)) {
		judges |= slice_is_any(name, WORDS("verdict", "tag", "untag"));
		buf_printf(&kept, "%.*s %.*s\n", SLICE_FMT(name),
			   SLICE_FMT(slice_is(name, "text") ? SLICE("") : value));
	}
	varint_add(out, note->session);
	put_bytes(out, judges ? buf_slice(&kept) : (struct slice){0});
	buf_free(&kept);
}

static void put_mark(struct buf *out, const struct record *record)
{
	buf_add_byte(out, record->kind);
	varint_add(out, record->seq);
	if (record->kind == RECORD_NOTE)
		put_judgement(out, record);
	if (!keeps_payload(record->kind))
		return;
	varint_add(out, (uint64_t)record->time);
	put_bytes(out, record->erased ? (struct slice){0} : record->payload);
}

bool mark_take(struct slice *marks, struct summary_mark *ret)
{
	struct slice kind;
	uint64_t time = 0;

	*ret = (struct summary_mark){0};
	if (!slice_take(marks, 1, &kind) || !varint_take(marks, &ret->seq) ||
	    (kind.ptr[0] == RECORD_NOTE &&
	     (!varint_take(marks, &ret->session) || !take_bytes(marks, &ret->payload))) ||
	    (keeps_payload(kind.ptr[0]) &&
	     (!varint_take(marks, &time) || !take_bytes(marks, &ret->payload))))
		return false;
	ret->kind = kind.ptr[0];
	ret->time = (int64_t)(time & INT64_MAX);
	return true;
}

struct making {
	struct summary *summary;
	struct map places, traces;
	struct share *latest;
	struct deriver deriver;
};

static struct share *share_for(struct making *making, const struct record *record)
{
	struct summary *summary = making->summary;

	if (making->latest && making->latest->row.id == record->session)
		return making->latest;
	uint64_t *place = map_put(&making->places, map_key(&record->session));

	if (!*place) {
		*LIST_PUSH(&summary->shares) = (struct share){
			.row = {.id = record->session,
				.opened = record->time,
				.stands_alone = true,
				.counted = true},
			.first_index = record->index,
			.in_order = true,
		};
		*place = summary->shares.len;
	}
	return making->latest = &summary->shares.items[*place - 1];
}

static void count_event(struct share *share, const struct record *record, struct deriver *deriver)
{
	struct session_row *row = &share->row;
	const struct adapter *adapter = adapter_by_number(record->format);

	if (!row->format)
		row->format = record->format;
	sources_add(&row->sources, record->format);
	if ((adapter && !adapter->stands_alone && !record->erased) ||
	    sources_are_several(&row->sources))
		row->counted = row->stands_alone = false;
	if (row->counted)
		deriver_count_into(deriver, record, &row->tally, &share->profile);
	row->profile = row->counted ? buf_slice(&share->profile) : (struct slice){0};
}

static void note_traces(struct making *making, const struct record *record)
{
	uint64_t keys[TRACE_KEYS_MAX];

	for (size_t i = traces_of_record(record, keys); i-- > 0;) {
		const struct summary_trace trace = {keys[i], record->session};

		if (!(*map_put(&making->traces, slice_of(&trace, sizeof(trace))))++)
			*LIST_PUSH(&making->summary->traces) = trace;
	}
}

static struct slice name_in(const struct record *record, const char *field, struct arena *arena)
{
	return slice_head(fields_get(record->payload, field, arena), SESSION_NAME_MAX);
}

static void add_to_share(struct making *making, const struct record *record)
{
	struct share *share = share_for(making, record);
	struct session_row *row = &share->row;

	share->in_order &= record->index == share->first_index + row->records;
	row->notes += record_kind_is_note(record->kind);
	row->records++;
	row->bytes += record->payload.len;
	row->last = record->time;
	if (record->kind == RECORD_SESSION && record->session == record->seq) {
		share->opens = true;
		row->sender = record->sender;
		row->sandbox = name_in(record, "sandbox", &making->summary->names);
		row->name = name_in(record, "name", &making->summary->names);
	} else if (record->kind == RECORD_EVENT) {
		count_event(share, record, &making->deriver);
		note_traces(making, record);
	}
}

static int by_session(const void *left, const void *right)
{
	uint64_t a = ((const struct share *)left)->row.id;
	uint64_t b = ((const struct share *)right)->row.id;

	return (a > b) - (a < b);
}

static void summarize(struct summary *summary, const struct block *block, bool no_secrets)
{
	struct making making = {.summary = summary, .deriver.no_secrets = no_secrets};

	summary_free(summary);
	summary->first = block->first;
	summary->count = block->records.len;
	for (size_t i = 0; i < block->records.len; i++) {
		const struct record *record = &block->records.items[i];

		if (record->session)
			add_to_share(&making, record);
		if (record->kind != RECORD_EVENT && record->kind != RECORD_SESSION)
			put_mark(&summary->marks, record);
	}
	if (summary->shares.len)
		qsort(summary->shares.items, summary->shares.len, sizeof(struct share), by_session);
	pack_shares(summary);
	deriver_free(&making.deriver);
	map_free(&making.places);
	map_free(&making.traces);
}

void summary_make(struct summary *summary, const struct block *block)
{
	summarize(summary, block, false);
}

static void *make_whole(const struct stored_block *stored)
{
	struct summary *summary = mem_zeroed(1, sizeof(*summary));

	summarize(summary, &stored->block, false);
	return summary;
}

static void *make_for_checking(const struct stored_block *stored)
{
	struct summary *summary = mem_zeroed(1, sizeof(*summary));

	summarize(summary, &stored->block, true);
	return summary;
}

static void free_made(void *summary)
{
	summary_free(summary);
	free(summary);
}

const struct block_analysis summary_analysis = {make_whole, free_made};
const struct block_analysis summary_checking = {make_for_checking, free_made};

const struct summary *summary_of(const struct stored_block *stored,
				 const struct block_analysis *analysis, struct summary *spare)
{
	if (stored->result && stored->analysis == analysis)
		return stored->result;
	summarize(spare, &stored->block, analysis == &summary_checking);
	return spare;
}

bool summary_agrees(const struct summary *summary, struct slice packed)
{
	struct share_reader reader = {.ids = buf_slice(&summary->ids), .packed = packed};
	struct buf profile = {0};
	struct buf bare = {0};
	int64_t start = 0;

	for (int64_t opened = 0; share_next(&reader); opened = reader.share.row.opened) {
		buf_set(&profile, reader.share.row.profile);
		profile_drop_secrets(&profile);
		reader.share.row.profile = buf_slice(&profile);
		pack_share(&bare, &reader.share, opened, &start);
	}
	const bool same =
		!reader.packed.len && slice_equal(buf_slice(&bare), buf_slice(&summary->packed));

	buf_free(&profile);
	buf_free(&bare);
	return same;
}

const struct share *summary_find(const struct summary *summary, uint64_t session)
{
	return LIST_FIND(&summary->shares, session);
}

void summary_free(struct summary *summary)
{
	for (size_t i = 0; i < summary->shares.len; i++)
		buf_free(&summary->shares.items[i].profile);
	free(summary->shares.items);
	free(summary->traces.items);
	buf_free(&summary->marks);
	buf_free(&summary->ids);
	buf_free(&summary->packed);
	arena_free(&summary->names);
	*summary = (struct summary){0};
}

void session_row_merge(struct session_row *row, const struct session_row *share,
		       struct buf *profile)
{
	if (!row->id) {
		*row = *share;
		return;
	}
	if (!row->format)
		row->format = share->format;
	row->records += share->records;
	row->notes += share->notes;
	row->bytes += share->bytes;
	row->last = share->last;
	for (size_t i = 0; i < sources_count(&share->sources); i++)
		sources_add(&row->sources, share->sources.formats[i]);
	row->counted = row->stands_alone =
		row->stands_alone && share->stands_alone && !sources_are_several(&row->sources);
	if (!row->counted) {
		row->tally = (struct tally){0};
		row->profile = (struct slice){0};
		return;
	}
	tally_merge(&row->tally, &share->tally);
	if (!share->profile.len)
		return;
	if (!profile->len)
		buf_add(profile, row->profile);
	profile_merge(profile, share->profile);
	row->profile = buf_slice(profile);
}

void session_row_keep(struct session_row *row, struct arena *arena)
{
	struct slice *const names[] = {&row->sandbox, &row->name, &row->alias, &row->profile,
				       &row->user};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i]->ptr)
			*names[i] = arena_copy(arena, *names[i]);
}
