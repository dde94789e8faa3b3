/* One round of submitting the log's head to its witnesses. */
#include "logd/witness/submit.h"

#include "logd/net/http_call.h"
#include "logd/store/attestations.h"
#include "logd/witness/fetch.h"
#include "logd/witness/save.h"
#include "schema/base/file.h"
#include "schema/proof/tlog_proof.h"

/* The first learns the witness's size, and another submitter may win the second. */
#define ATTEMPTS 3
#define ROLLED_BACK \
	": the log was cut short, put back from a copy or rewritten; `tracewax salvage` starts a " \
	"new log from it"

struct round {
	struct submitter *submitter;
	struct buf head;
	struct checkpoint checkpoint;
	uint64_t pending, disputing; /* sets of witnesses */
	struct http_call calls[POLICY_NAMES_MAX];
};

static bool has_url(const struct tlog_policy *policy, const char *path, struct err *err)
{
	for (size_t i = 0; i < policy->names.len; i++)
		if (policy->names.items[i].url)
			return true;
	return err_set(err, ERR_INPUT, "%s names no witness with a URL", path);
}

bool submitter_open(const char *dir, const char *policy, struct submitter **ret, struct err *err)
{
	struct submitter *submitter = mem_zeroed(1, sizeof(*submitter));
	char *path = policy ? mem_printf("%s", policy) : attestations_own_policy(dir);
	bool wanted = policy || file_exists(path);
	bool opened = wanted && tlog_policy_load(path, &submitter->policy, err) &&
		      has_url(&submitter->policy, path, err) &&

		      store_open(dir, &submitter->store, err);

	free(path);
	*ret = opened ? submitter : NULL;
	if (!opened)
		submitter_close(submitter);
	return opened || !wanted;
}

void submitter_close(struct submitter *submitter)
{
	if (!submitter)
		return;
	store_close(submitter->store);
	cosigned_list_free(&submitter->unsaved);
	tlog_policy_free(&submitter->policy);
	free(submitter);
}

static bool read_head(struct round *round, struct err *err)
{
	struct store *store = round->submitter->store;

	if (!store_begin(store, err))
		return false;
	buf_set(&round->head, buf_slice(&store->head_bytes));
	store_end(store);
	return (!store->head_fault.kind ||
		err_set(err, ERR_DAMAGED, "%s", store->head_fault.text)) &&
	       store_make_durable(store, err) &&
	       checkpoint_parse(buf_slice(&round->head), &round->checkpoint, err);
}

/* Where the proof for that witness starts. */
static uint64_t old_size(const struct round *round, size_t witness)
{
	return MIN(round->submitter->states[witness].known, round->checkpoint.size);
}

static bool make_requests(struct round *round, struct err *err)
{
	struct submitter *submitter = round->submitter;
	const struct tree_source tree = store_tree(submitter->store);
	bool ok = true;

	if (!store_begin(submitter->store, err))
		return false;
	for (size_t i = 0; ok && i < submitter->policy.names.len; i++) {
		struct http_call *call = &round->calls[i];

		http_call_free(call);
		if (!(round->pending & policy_bit(i)))
			continue;
		call->url = mem_printf("%s/add-checkpoint", submitter->policy.names.items[i].url);
		call->type = "text/plain; charset=utf-8";
		ok = consistency_make(&call->request, old_size(round, i), &tree,
				      buf_slice(&round->head), err);
	}
	store_end(submitter->store);
	return ok;
}

static void take_cosignature(struct round *round, size_t witness)
{
	struct witness_state *state = &round->submitter->states[witness];
	const struct note reply = {round->checkpoint.note.text,
				   buf_slice(&round->calls[witness].reply)};
	const struct vkey *key = &round->submitter->policy.names.items[witness].key;
	struct slice line = signature_line_of(&reply, key);

	state->known = round->checkpoint.size;
	if (!line.len) {
		err_fill(&state->why, ERR_INPUT,
			 "its reply is not signed by the key in the policy");
		return;
	}
	struct cosigned *cosigned = LIST_PUSH(&round->submitter->unsaved);

	state->status = WITNESS_COSIGNED;
	state->cosigned = cosigned->size = round->checkpoint.size;
	cosigned->witness = vkey_label(key);
	buf_add(&cosigned->checkpoint, buf_slice(&round->head));
	buf_add(&cosigned->checkpoint, line);
}

static void take_reply(struct round *round, size_t witness)
{
	struct witness_state *state = &round->submitter->states[witness];
	struct http_call *call = &round->calls[witness];
	uint64_t size = 0;
	bool has_size =
		call->status == 409 && slice_to_u64(slice_trim(buf_slice(&call->reply)), &size);

	/* A conflict at the very size that we named is one of roots, which no retry mends. */
	bool worth_retrying =
		has_size && size <= round->checkpoint.size && size != old_size(round, witness);

	http_call_explain(call);
	state->status = WITNESS_FAILED;
	state->why = call->failure;
	if (has_size)
		state->known = size;
	if (worth_retrying)
		return;
	round->pending &= ~policy_bit(witness);
	if (call->status == 200)
		take_cosignature(round, witness);
	else if (call->status == 409 || call->status == 422)
		round->disputing |= policy_bit(witness);
}

/* Judged against the log as it is now, which another submitter may have seen grow. */
static void settle_dispute(void *context, size_t witness, struct slice bytes, const struct err *why)
{
	struct round *round = context;
	struct store *store = round->submitter->store;
	struct witness_state *state = &round->submitter->states[witness];
	struct checkpoint held;

	if ((!why && !checkpoint_parse(bytes, &held, &state->why)) ||
	    !store_begin(store, &state->why))
		return;
	if (!why && !store_extends(store, &held)) {
		state->status = WITNESS_AHEAD;
		err_fill(&state->why, ERR_DAMAGED,
			 "it holds a checkpoint of %" PRIu64 " records, signed by this log's key, "
			 "that the log's %" PRIu64 " do not continue" ROLLED_BACK,
			 held.size, store->head.size);
	} else if (state->known > store->head.size ||
		   (why && state->known <= round->checkpoint.size)) {
		state->status = WITNESS_CLAIMS_AHEAD;
		err_fill(&state->why, ERR_DAMAGED,
			 "it says, without proof, that it holds %" PRIu64 " records that the log's "
			 "%" PRIu64 " do not continue; if the witness is at fault, take it out of "
			 "the policy; if not" ROLLED_BACK,
			 state->known, store->head.size);
	}
	store_end(store);
}

static bool run_round(struct round *round, struct err *err)
{
	struct submitter *submitter = round->submitter;
	const struct tlog_policy *policy = &submitter->policy;

	if (!read_head(round, err))
		return false;
	submitter->size = round->checkpoint.size;
	for (size_t i = 0; i < policy->names.len; i++)
		if (policy->names.items[i].url && submitter->states[i].cosigned != submitter->size)
			round->pending |= policy_bit(i);

	for (int attempt = 0; round->pending && attempt < ATTEMPTS; attempt++) {
		if (!make_requests(round, err))
			return false;
		http_call_all(round->calls, policy->names.len, 16 * KIB, WITNESS_WAIT_SECONDS);
		for (size_t i = 0; i < policy->names.len; i++)
			if (round->calls[i].url)
				take_reply(round, i);
	}
	if (round->disputing)
		witnesses_fetch(policy, round->disputing, &submitter->store->trust.identity,
				settle_dispute, round);
	return true;
}

bool submitter_round(struct submitter *submitter, struct err *err)
{
	struct round *round = mem_zeroed(1, sizeof(*round));

	round->submitter = submitter;
	bool ok = run_round(round, err);

	for (size_t i = 0; i < POLICY_NAMES_MAX; i++)
		http_call_free(&round->calls[i]);
	buf_free(&round->head);
	free(round);
	return ok;
}

uint64_t submitter_witnessed(const struct submitter *submitter)
{
	struct cosigning seen[POLICY_NAMES_MAX];
	struct cosignings cosignings = {.items = seen};

	for (size_t i = 0; i < submitter->policy.names.len; i++)
		if (submitter->states[i].cosigned)
			seen[cosignings.len++] =
				(struct cosigning){i, submitter->states[i].cosigned, 0};
	return tlog_policy_witnessed(&submitter->policy, &cosignings).records;
}
