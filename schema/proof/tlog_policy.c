#include "schema/proof/tlog_policy.h"

#include "schema/base/file.h"
#include "schema/base/timestamp.h"

#define LOGS_MAX 1000

/* Empty at the end of the line. */
static struct slice take_word(struct slice *line)
{
	struct slice rest = slice_trim(*line), word = {rest.ptr, 0};

	while (word.len < rest.len && rest.ptr[word.len] != ' ' && rest.ptr[word.len] != '\t')
		word.len++;
	*line = slice_from(rest, word.len);
	return word;
}

static uint64_t find_name(const struct tlog_policy *policy, struct slice name)
{
	for (size_t i = 0; i < policy->names.len; i++)
		if (slice_is(name, policy->names.items[i].name))
			return policy_bit(i);
	return 0;
}

static bool take_defined(const struct tlog_policy *policy, struct slice *line, uint64_t *ret,
			 struct err *err)
{
	struct slice name = take_word(line);

	*ret = find_name(policy, name);
	return *ret || err_set(err, ERR_INPUT, "no earlier line defines \"%.*s\"", SLICE_FMT(name));
}

/* One key under two names would count twice towards a quorum. */
static bool take_new_key(const struct tlog_policy *policy, struct slice *line, struct vkey *ret,
			 struct err *err)
{
	bool listed = false;

	if (!vkey_parse(take_word(line), ret, err))
		return false;
	for (size_t i = 0; i < policy->logs.len; i++)
		listed |= memcmp(policy->logs.items[i].key, ret->key, KEY_SIZE) == 0;
	for (size_t i = 0; i < policy->names.len; i++)
		listed |= memcmp(policy->names.items[i].key.key, ret->key, KEY_SIZE) == 0;
	return !listed || err_set(err, ERR_INPUT, "that public key is listed already");
}

static bool take_log(struct tlog_policy *policy, struct slice *line, struct err *err)
{
	struct vkey key;

	if (policy->logs.len == LOGS_MAX)
		return err_set(err, ERR_INPUT, "more than %d logs", LOGS_MAX);
	if (!take_new_key(policy, line, &key, err))
		return false;
	take_word(line); /* its URL */
	*LIST_PUSH(&policy->logs) = key;
	return key.type == KEY_SIGNS ||
	       err_set(err, ERR_INPUT, "that is a witness's key, not a log's");
}

static bool take_witness(struct tlog_policy *policy, struct slice *line,
			 struct policy_name *witness, struct err *err)
{
	if (!take_new_key(policy, line, &witness->key, err))
		return false;
	/* Some witnesses publish their key as a plain signing key. */
	vkey_retype(&witness->key, KEY_COSIGNS);
	struct slice url = take_word(line);

	if (url.len && !slice_starts_any(url, WORDS("http://", "https://")))
		return err_set(err, ERR_INPUT, "a witness's URL starts with http:// or https://");
	url.len -= slice_ends(url, SLICE("/"));
	witness->url = url.len ? (const char *)arena_copy(&policy->arena, url).ptr : NULL;
	return true;
}

static bool take_group(struct tlog_policy *policy, struct slice *line, struct policy_name *group,
		       struct err *err)
{
	struct slice needed = take_word(line);
	uint64_t count = 0;

	for (uint64_t member = 0; line->len; count++, group->members |= member) {
		if (!take_defined(policy, line, &member, err))
			return false;
		if (group->members & member)
			return err_set(err, ERR_INPUT, "the group lists a member twice");
	}
	if (!slice_to_u64(needed, &group->needed))
		group->needed = slice_is(needed, "all") ? count : slice_is(needed, "any");
	return (group->needed && group->needed <= count) ||
	       err_set(err, ERR_INPUT,
		       "a group needs all, any, or from 1 to the number of its members");
}

static bool take_name(struct tlog_policy *policy, struct slice *line, bool is_witness,
		      struct err *err)
{
	struct slice name = arena_copy(&policy->arena, take_word(line));
	struct policy_name entry = {.name = (const char *)name.ptr, .is_witness = is_witness};

	if (slice_is(name, "none") || find_name(policy, name))
		return err_set(err, ERR_INPUT, "the name \"%.*s\" is taken", SLICE_FMT(name));
	if (policy->names.len == POLICY_NAMES_MAX)
		return err_set(err, ERR_INPUT, "more than %d witnesses and groups",
			       POLICY_NAMES_MAX);
	if (is_witness ? !take_witness(policy, line, &entry, err)
		       : !take_group(policy, line, &entry, err))
		return false;
	*LIST_PUSH(&policy->names) = entry;
	return true;
}

static bool take_entry(struct tlog_policy *policy, struct slice word, struct slice *line,
		       struct err *err)
{
	if (memchr(line->ptr, 0, line->len))
		return err_set(err, ERR_INPUT, "it holds a NUL");
	if (slice_is(word, "log"))
		return take_log(policy, line, err);
	if (slice_is(word, "witness") || slice_is(word, "group"))
		return take_name(policy, line, slice_is(word, "witness"), err);
	if (!slice_is(word, "quorum"))
		return err_set(err, ERR_INPUT, "expected log, witness, group or quorum");
	if (!slice_is(slice_trim(*line), "none"))
		return take_defined(policy, line, &policy->quorum, err);
	take_word(line);
	return true;
}

bool tlog_policy_parse(struct slice text, struct tlog_policy *ret, struct err *err)
{
	struct slice line;
	size_t quorums = 0;

	tlog_policy_free(ret);
	for (size_t number = 1; slice_split(&text, '\n', &line); number++) {
		struct slice word = take_word(&line);

		if (!word.len || word.ptr[0] == '#')
			continue;
		quorums += slice_is(word, "quorum");
		if (!take_entry(ret, word, &line, err))
			return err_wrap(err, "line %zu", number);
		if (line.len)
			return err_set(err, ERR_INPUT, "line %zu: it has too many words", number);
	}
	return quorums == 1 ||
	       err_set(err, ERR_INPUT,
		       "a policy needs one line \"quorum NAME\" or \"quorum none\"");
}

bool tlog_policy_load(const char *path, struct tlog_policy *ret, struct err *err)
{
	struct buf text = {0};
	bool ok = file_read_text(path, MIB, &text, err) &&
		  (tlog_policy_parse(buf_slice(&text), ret, err) || err_wrap(err, "%s", path));

	buf_free(&text);
	return ok;
}

bool tlog_policy_met(const struct tlog_policy *policy, uint64_t witnesses)
{
	uint64_t met = witnesses;

	for (size_t i = 0; i < policy->names.len; i++) {
		const struct policy_name *group = &policy->names.items[i];

		if (!group->is_witness &&
		    (uint64_t)__builtin_popcountll(met & group->members) >= group->needed)
			met |= policy_bit(i);
	}
	return (policy->quorum ? met & policy->quorum : met) != 0;
}

const struct vkey *tlog_policy_log_of(const struct tlog_policy *policy,
				      const struct checkpoint *checkpoint)
{
	for (size_t i = 0; i < policy->logs.len; i++)
		if (checkpoint_is_from(checkpoint, &policy->logs.items[i]))
			return &policy->logs.items[i];
	return NULL;
}

void tlog_policy_free(struct tlog_policy *policy)
{
	free(policy->logs.items);
	free(policy->names.items);
	arena_free(&policy->arena);
	*policy = (struct tlog_policy){0};
}

uint64_t tlog_policy_read_cosignatures(const struct tlog_policy *policy,
				       const struct checkpoint *checkpoint,
				       struct cosignings *cosignings)
{
	uint64_t forged = 0, seconds = 0;

	for (size_t i = 0; i < policy->names.len; i++) {
		if (!policy->names.items[i].is_witness)
			continue;
		enum note_verdict verdict =
			note_check(&checkpoint->note, &policy->names.items[i].key, &seconds);
		int64_t time = (int64_t)MIN(seconds, INT64_MAX / TIME_SECOND) * TIME_SECOND;

		forged |= verdict == NOTE_FORGED ? policy_bit(i) : 0;
		if (verdict == NOTE_SIGNED)
			*LIST_PUSH(cosignings) = (struct cosigning){i, checkpoint->size, time};
	}
	return forged;
}

static bool quorum_saw(const struct tlog_policy *policy, const struct cosignings *cosignings,
		       uint64_t records, int64_t by)
{
	uint64_t witnesses = 0;

	for (size_t i = 0; i < cosignings->len; i++)
		if (cosignings->items[i].size >= records && cosignings->items[i].time <= by)
			witnesses |= policy_bit(cosignings->items[i].witness);
	return tlog_policy_met(policy, witnesses);
}

struct dated_prefix tlog_policy_witnessed(const struct tlog_policy *policy,
					  const struct cosignings *cosignings)
{
	struct dated_prefix prefix = {0, INT64_MAX};

	/* Both answers are monotonic, so each is settled a bit at a time. */
	for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1)
		if (quorum_saw(policy, cosignings, prefix.records | bit, prefix.time))
			prefix.records |= bit;
	if (!prefix.records)
		return (struct dated_prefix){0};
	for (int64_t bit = INT64_C(1) << 62; bit; bit >>= 1)
		if (quorum_saw(policy, cosignings, prefix.records, prefix.time - bit))
			prefix.time -= bit;
	return prefix;
}
