#include "schema/proof/terms.h"

#include "schema/base/timestamp.h"
#include "schema/proof/fields.h"

static bool read_seconds(struct slice text, int64_t *ret)
{
	uint64_t seconds = 0;

	return slice_to_u64(text, &seconds) && !__builtin_mul_overflow(seconds, TIME_SECOND, ret);
}

static bool read_hold(struct terms *terms, const struct record *record)
{
	struct hold *hold = LIST_PUSH(&terms->holds);
	struct slice sessions = fields_raw(record->payload, "sessions");

	*hold = (struct hold){
		.seq = record->seq, .time = record->time, .everything = slice_is(sessions, "all")};
	hold->fields = arena_copy(&terms->arena, record->payload);
	hold->reason = fields_get(record->payload, "reason", &terms->arena);
	hold->by = fields_get(record->payload, "by", &terms->arena);
	return hold->everything || ranges_parse(sessions, record->seq, &hold->sessions);
}

static bool read_policy(struct terms *terms, const struct record *record)
{
	struct retention *policy = LIST_PUSH(&terms->policies);
	struct slice value, seconds, rest = record->payload;

	*policy = (struct retention){.seq = record->seq, .time = record->time};
	policy->reason = fields_get(record->payload, "reason", &terms->arena);
	policy->by = fields_get(record->payload, "by", &terms->arena);
	for (struct keep_rule rule = {0}; fields_next_named(&rest, "keep", &value);) {
		if (!slice_cut(&value, ' ', &seconds) || !read_seconds(seconds, &rule.age))
			return false;
		rule.env = fields_unescape(value, &terms->arena);
		*LIST_PUSH(&policy->rules) = rule;
	}
	return read_seconds(fields_raw(record->payload, "floor"), &policy->floor);
}

static bool read_removal(struct terms *terms, const struct record *record)
{
	const struct retention *policy = terms_policy(terms, record->seq);
	struct removal *removal = LIST_PUSH(&terms->removals);

	*removal = (struct removal){.seq = record->seq, .time = record->time};
	removal->by_policy = record->kind == RECORD_EXPIRE;
	if (!removal->by_policy) {
		removal->reason = fields_get(record->payload, "reason", &terms->arena);
		removal->by = fields_get(record->payload, "by", &terms->arena);
	} else if (policy) {
		removal->reason = policy->reason;
		removal->by = policy->by;
	}
	return ranges_parse(fields_raw(record->payload, "records"), record->seq, &removal->records);
}

static bool read_release(struct terms *terms, const struct record *record)
{
	uint64_t seq = 0;
	bool ok = fields_get_count(record->payload, "hold", &seq);
	struct hold *hold = ok ? LIST_FIND(&terms->holds, seq) : NULL;

	if (hold && !hold->released)
		hold->released = record->seq;
	return ok;
}

static bool read_done(struct terms *terms, const struct record *record)
{
	uint64_t through = 0;
	bool ok = fields_get_count(record->payload, "through", &through);

	for (size_t i = terms->removals.len; ok && i-- > 0 && !terms->removals.items[i].done;)
		if (terms->removals.items[i].seq <= through)
			terms->removals.items[i].done = record->seq;
	return ok;
}

bool terms_read(struct terms *terms, const struct record *record)
{
	switch (record->kind) {
	case RECORD_HOLD:
		return read_hold(terms, record);
	case RECORD_RELEASE:
		return read_release(terms, record);
	case RECORD_RETENTION:
		return read_policy(terms, record);
	case RECORD_ERASE:
	case RECORD_EXPIRE:
		return read_removal(terms, record);
	case RECORD_ERASE_DONE:
		return read_done(terms, record);
	default:
		return true;
	}
}

void terms_free(struct terms *terms)
{
	for (size_t i = 0; i < terms->holds.len; i++)
		ranges_free(&terms->holds.items[i].sessions);
	for (size_t i = 0; i < terms->policies.len; i++)
		free(terms->policies.items[i].rules.items);
	for (size_t i = 0; i < terms->removals.len; i++)
		ranges_free(&terms->removals.items[i].records);
	free(terms->holds.items);
	free(terms->policies.items);
	free(terms->removals.items);
	free(terms->index.items);
	arena_free(&terms->arena);
	*terms = (struct terms){0};
}

const struct retention *terms_policy(const struct terms *terms, uint64_t at)
{
	for (size_t i = terms->policies.len; i-- > 0;)
		if (terms->policies.items[i].seq < at)
			return &terms->policies.items[i];
	return NULL;
}

const struct hold *terms_hold_on(const struct terms *terms, uint64_t session, uint64_t at)
{
	for (size_t i = 0; i < terms->holds.len; i++) {
		const struct hold *hold = &terms->holds.items[i];

		if (hold->seq < at && (!hold->released || hold->released >= at) &&
		    (hold->everything || !session || ranges_have(&hold->sessions, session)))
			return hold;
	}
	return NULL;
}

/* All of `top`, and of `under` what that leaves uncovered. It frees both. */
static struct removal_index overlay(struct removal_index top, struct removal_index under)
{
	struct removal_index out = {0};

	for (size_t upper = 0, lower = 0; upper < top.len || lower < under.len;) {
		uint64_t done = out.len ? out.items[out.len - 1].end : 0;
		uint64_t limit = upper < top.len ? top.items[upper].first : UINT64_MAX;

		if (lower == under.len || MAX(done, under.items[lower].first) >= limit) {
			*LIST_PUSH(&out) = top.items[upper++];
			continue;
		}
		const struct removed_range next = under.items[lower];

		if (done < next.end)
			*LIST_PUSH(&out) = (struct removed_range){
				MAX(done, next.first), MIN(next.end, limit), next.removal};
		lower += next.end <= limit;
	}
	free(top.items);
	free(under.items);
	return out;
}

/* Of the orders, or the expiries, from one place up to another. The earlier one answers. */
static struct removal_index index_of(const struct terms *terms, bool by_policy, size_t first,
				     size_t end)
{
	const struct removal *removal = &terms->removals.items[first];
	size_t middle = first + (end - first) / 2;
	struct removal_index out = {0};

	if (middle > first)
		return overlay(index_of(terms, by_policy, first, middle),
			       index_of(terms, by_policy, middle, end));
	for (size_t i = 0; removal->by_policy == by_policy && i < removal->records.len; i++)
		*LIST_PUSH(&out) = (struct removed_range){removal->records.items[i].first,
							  removal->records.items[i].end, first};
	return out;
}

static int locate(const void *key, const void *item)
{
	uint64_t seq = *(const uint64_t *)key;
	const struct removed_range *removed = item;

	return (seq >= removed->end) - (seq < removed->first);
}

/* A log gains an expiry a day and is asked this of every expired record, so it has an index. */
const struct removal *terms_removal_of(struct terms *terms, uint64_t seq)
{
	struct removal_index *index = &terms->index;
	size_t count = terms->removals.len;

	if (terms->indexed != count) {
		free(index->items);
		*index = overlay(index_of(terms, false, 0, count), index_of(terms, true, 0, count));
		terms->indexed = count;
	}
	const struct removed_range *found =
		index->len ? bsearch(&seq, index->items, index->len, sizeof(*found), locate) : NULL;

	return found ? &terms->removals.items[found->removal] : NULL;
}

static int64_t rule_for(const struct retention *policy, struct slice env, int64_t otherwise)
{
	for (size_t i = 0; i < policy->rules.len; i++)
		if (slice_equal(policy->rules.items[i].env, env))
			return policy->rules.items[i].age;
	return otherwise;
}

static int64_t age_for(struct terms *terms, uint64_t at, uint64_t sender, struct slice env)
{
	const struct retention *policy = terms_policy(terms, at);
	int64_t others = rule_for(policy, SLICE("*"), KEEP_FOREVER);
	int64_t shortest = KEEP_FOREVER;
	int64_t longest = policy->rules.len ? 0 : KEEP_FOREVER;

	if (env.ptr)
		return rule_for(policy, env, others);
	for (size_t i = 0; i < policy->rules.len; i++) {
		shortest = MIN(shortest, policy->rules.items[i].age);
		longest = MAX(longest, policy->rules.items[i].age);
	}
	if (!sender)
		return longest;
	/* Erasing a sender must not turn the expiries before it into tampering. */
	const struct removal *removal = terms_removal_of(terms, sender);

	return removal && !removal->by_policy && removal->seq > at ? shortest
								   : MAX(longest, others);
}

bool terms_past_keeping(struct terms *terms, uint64_t at, const struct record *record,
			struct slice env, int64_t now)
{
	const struct retention *policy = terms_policy(terms, at);
	if (!policy || (!record->session && !record_kind_expires_alone(record->kind)))
		return false;
	int64_t age = MAX(age_for(terms, at, record->sender, env), policy->floor);

	return age != KEEP_FOREVER && MAX(now - record->time, 0) >= age;
}

bool terms_let_expire(struct terms *terms, uint64_t at, const struct record *record,
		      struct slice env, int64_t now)
{
	return !terms_hold_on(terms, record->session, at) &&
	       terms_past_keeping(terms, at, record, env, now);
}

bool terms_was_held(const struct terms *terms, uint64_t session, uint64_t at)
{
	for (size_t i = 0; i < terms->holds.len; i++) {
		const struct hold *hold = &terms->holds.items[i];

		if (session < hold->released && hold->released < at &&
		    (hold->everything || ranges_have(&hold->sessions, session)))
			return true;
	}
	return false;
}

bool terms_within_period(const struct terms *terms, uint64_t at, const struct record *record,
			 struct slice env, int64_t now)
{
	int64_t period = 0;

	for (const struct retention *policy = NULL;
	     at > record->seq && (policy = terms_policy(terms, at)); at = policy->seq) {
		period = MAX(period, policy->floor);
		if (env.ptr)
			period =
				MAX(period, rule_for(policy, env, rule_for(policy, SLICE("*"), 0)));
		for (size_t i = 0; !env.ptr && i < policy->rules.len; i++)
			period = MAX(period, policy->rules.items[i].age);
	}
	return MAX(now - record->time, 0) < period;
}
