/* Encoding bodies, with what a request repeats quoted from an earlier one. */
#include "logd/recorder/bodies.h"

#include "logd/recorder/changed_lines.h"
#include "schema/codec/json_build.h"
#include "schema/codec/json_write.h"
#include "schema/derive/recording.h"

#define BASES_PER_OWNER 16
#define BASES_MAX 4096
#define BASES_BYTES (128 * MIB)
#define UNITS_MAX 100000
/* A shorter message that changes is stored and shown whole: compression sees to its repeats. */
#define LONG_MESSAGE (8 * KIB)
#define COMPARISONS_MAX 32
/* An entry holds a value this much deeper than the body did. */
#define WRAPPING "[[["

/* A message, or a member of the request that is not the conversation. */
struct unit {
	struct json key, value;
	uint64_t hash;
	size_t twin;  /* the next with that hash, from 1 */
	bool is_turn; /* a message that is no instruction */
};

struct base {
	struct buf owner, body;
	uint64_t link;
	LIST(struct unit) units;
	struct map firsts;
	bool built_on;
};

static void add_text(struct buf *out, struct slice text)
{
	struct arena arena = {0};

	if (!text.len)
		return;
	json_add_comma(out);
	buf_add(out, json_raw(json_quote(&arena, text)));
	arena_free(&arena);
}

static void add_new(struct buf *out, struct json key, struct json value)
{
	json_add_comma(out);
	buf_add_byte(out, '{');
	json_copy_member(out, JSON_WORD("key"), key);
	json_copy_member(out, JSON_WORD("new"), value);
	buf_add_byte(out, '}');
}

/* Missing unless it is JSON that an entry can hold. */
static struct json value_of(struct slice body)
{
	struct buf wrapped = {0};
	struct json value = json_try(body);

	buf_add_str(&wrapped, WRAPPING);
	buf_add(&wrapped, body);
	buf_add_str(&wrapped, "]]]");
	bool fits = value.len && json_try(buf_slice(&wrapped)).len;

	buf_free(&wrapped);
	return fits ? value : (struct json){0};
}

static struct slice between(const uint8_t *start, const uint8_t *end)
{
	return slice_of(start, (size_t)(end - start));
}

void body_put(struct buf *out, struct slice body)
{
	struct json value = value_of(body);

	json_put_key(out, "body");
	buf_add_byte(out, '[');
	if (value.len) {
		add_text(out, between(body.ptr, value.ptr));
		add_new(out, (struct json){0}, value);
		body = between(value.ptr + value.len, body.ptr + body.len);
	}
	add_text(out, body);
	buf_add_byte(out, ']');
}

static void add_unit(struct base *base, struct json key, struct json value)
{
	*LIST_PUSH(&base->units) = (struct unit){
		.key = key,
		.value = value,
		.hash = map_hash(json_raw(key)) ^ map_hash(json_raw(value)),
		.is_turn = request_key_is_conversation(key) &&
			   !JSON_IS_ANY(json_get(value, "role"), "system", "developer")};
}

static size_t base_size(const struct base *base)
{
	return base->body.len + base->units.len * 2 * sizeof(struct unit);
}

static struct base *base_new(struct slice owner, uint64_t link, struct slice body)
{
	struct base *base = mem_zeroed(1, sizeof(*base));

	base->link = link;
	buf_set(&base->owner, owner);
	buf_set(&base->body, body);
	struct json request = value_of(buf_slice(&base->body));

	JSON_EACH (member, json_type(request) == JSON_OBJECT ? request : (struct json){0}) {
		size_t before = base->units.len;
		bool listed = request_key_is_conversation(member.key) &&
			      json_type(member.value) == JSON_ARRAY;

		JSON_EACH (item, listed ? member.value : (struct json){0})
			if (base->units.len <= UNITS_MAX)
				add_unit(base, member.key, item.value);
		if (base->units.len == before && before <= UNITS_MAX)
			add_unit(base, member.key, member.value);
	}
	/* Such a request is kept as one text, and shown as that. */
	if (base->units.len > UNITS_MAX)
		base->units.len = 0;
	return base;
}

static void base_index(struct base *base)
{
	for (size_t at = base->units.len; at > 0; at--) {
		struct unit *unit = &base->units.items[at - 1];
		uint64_t *first = map_put(&base->firsts, map_key(&unit->hash));

		unit->twin = *first;
		*first = at;
	}
}

static void base_free(struct base *base)
{
	buf_free(&base->owner);
	buf_free(&base->body);
	free(base->units.items);
	map_free(&base->firsts);
	free(base);
}

/*
 * The base with most turns in common, then most bytes, then the latest. Turns that it lacks show as
 * new, so an older request must not win by a large setting that has come back.
 */
static struct base *best_base(const struct bases *bases, const struct base *request)
{
	struct base *best = NULL;
	size_t most_turns = 0;
	size_t most_bytes = 0;

	for (size_t i = 0; i < bases->list.len; i++) {
		struct base *base = bases->list.items[i];
		size_t turns = 0;
		size_t bytes = 0;

		if (!slice_equal(buf_slice(&base->owner), buf_slice(&request->owner)))
			continue;
		for (size_t j = 0; j < request->units.len; j++) {
			const struct unit *unit = &request->units.items[j];

			if (map_find(&base->firsts, map_key(&unit->hash))) {
				turns += unit->is_turn;
				bytes += unit->value.len;
			}
		}
		if (turns > most_turns || (turns == most_turns && bytes >= most_bytes)) {
			best = base;
			most_turns = turns;
			most_bytes = bytes;
		}
	}
	return best;
}

/* Each is quoted once at most, so a message that is said again counts as new. */
static const struct unit *take_unit(struct base *base, const struct unit *wanted)
{
	uint64_t *first = base ? map_find(&base->firsts, map_key(&wanted->hash)) : NULL;
	const struct unit *unit = first && *first ? &base->units.items[*first - 1] : NULL;

	if (!unit || !slice_equal(json_raw(unit->value), json_raw(wanted->value)))
		return NULL;
	*first = unit->twin;
	return unit;
}

static void add_quotation(struct buf *out, const struct base *base, struct slice *quotation)
{
	if (!base || !quotation->len)
		return;
	json_add_comma(out);
	buf_printf(out, "[%td,%zu]", quotation->ptr - base->body.ptr, quotation->len);
	*quotation = (struct slice){0};
}

/* False unless it is a long message that has left the base and comes back with a few changes. */
static bool add_changes(struct buf *out, const struct base *request, const struct base *base,
			const struct unit *unit, size_t *comparisons)
{
	struct slice now = json_raw(unit->value);
	struct slice inside;

	if (!base || now.len < LONG_MESSAGE || !request_key_is_prompt(unit->key) ||
	    ++*comparisons > COMPARISONS_MAX)
		return false;
	for (size_t i = 0; i < base->units.len && *comparisons <= COMPARISONS_MAX; i++) {
		const struct unit *old = &base->units.items[i];

		if (old->value.len < now.len / 2 || map_find(&request->firsts, map_key(&old->hash)))
			continue;
		++*comparisons;
		if (!changed_lines_find(old->value, unit->value, &inside))
			continue;
		size_t head = (size_t)(inside.ptr - now.ptr);
		size_t tail = now.len - head - inside.len;

		add_quotation(out, base, &(struct slice){old->value.ptr, head});
		buf_add_str(out, ",{");
		json_copy_member(out, JSON_WORD("key"), unit->key);
		json_copy_member(out, JSON_WORD("role"), json_get(unit->value, "role"));
		buf_add_str(out, ",\"inside\":\"");
		buf_add(out, inside);
		buf_add_str(out, "\"}");
		add_quotation(out, base,
			      &(struct slice){old->value.ptr + old->value.len - tail, tail});
		return true;
	}
	return false;
}

static void add_parts(struct buf *out, const struct base *request, struct base *base)
{
	size_t comparisons = 0;
	const uint8_t *done = request->body.ptr;
	struct slice quotation = {0};

	for (size_t i = 0; i < request->units.len; i++) {
		const struct unit *unit = &request->units.items[i];
		const struct unit *same = take_unit(base, unit);
		struct slice glue = between(done, unit->value.ptr);
		const uint8_t *end = quotation.len ? quotation.ptr + quotation.len : NULL;

		done = unit->value.ptr + unit->value.len;
		if (same && end && end <= same->value.ptr &&
		    slice_equal(between(end, same->value.ptr), glue)) {
			quotation.len += glue.len + unit->value.len;
			continue;
		}
		add_quotation(out, base, &quotation);
		add_text(out, glue);
		if (same)
			quotation = json_raw(same->value);
		else if (!add_changes(out, request, base, unit, &comparisons))
			add_new(out, unit->key, unit->value);
	}
	add_quotation(out, base, &quotation);
	add_text(out, between(done, request->body.ptr + request->body.len));
}

static void drop(struct bases *bases, size_t at)
{
	bases->bytes -= base_size(bases->list.items[at]);
	base_free(bases->list.items[at]);
	memmove(&bases->list.items[at], &bases->list.items[at + 1],
		(--bases->list.len - at) * sizeof(struct base *));
}

/* The oldest that another was built on, or else the oldest: of the owner, or with NULL of all. */
static size_t least_needed(const struct bases *bases, const struct buf *owner, size_t *ret_count)
{
	size_t best = SIZE_MAX;

	*ret_count = 0;
	for (size_t i = 0; i < bases->list.len; i++) {
		const struct base *base = bases->list.items[i];

		if (owner && !slice_equal(buf_slice(&base->owner), buf_slice(owner)))
			continue;
		if (!(*ret_count)++ || base->built_on > bases->list.items[best]->built_on)
			best = i;
	}
	return best;
}

static void keep(struct bases *bases, struct base *request)
{
	size_t count = 0;
	size_t spare = least_needed(bases, &request->owner, &count);

	if (count >= BASES_PER_OWNER)
		drop(bases, spare);
	while (bases->list.len &&
	       (bases->list.len >= BASES_MAX || bases->bytes + base_size(request) > BASES_BYTES))
		drop(bases, least_needed(bases, NULL, &count));
	bases->bytes += base_size(request);
	*LIST_PUSH(&bases->list) = request;
}

void bases_put(struct bases *bases, struct slice owner, uint64_t link, struct slice body,
	       struct buf *out)
{
	struct base *request = base_new(owner, link, body);
	struct base *base = best_base(bases, request);

	base_index(request);
	if (base)
		json_put_count(out, "base", base->link);
	json_put_key(out, "body");
	buf_add_byte(out, '[');
	if (request->units.len)
		add_parts(out, request, base);
	else
		add_text(out, body);
	buf_add_byte(out, ']');
	if (base) {
		base->built_on = true;
		map_free(&base->firsts);
		base_index(base);
	}
	if (request->units.len)
		keep(bases, request);
	else
		base_free(request);
}

void bases_free(struct bases *bases)
{
	for (size_t i = 0; i < bases->list.len; i++)
		base_free(bases->list.items[i]);
	free(bases->list.items);
	*bases = (struct bases){0};
}
