#include "logd/witness/ask.h"

#include <stdlib.h>

#include "logd/witness/exchange.h"

static bool read_answer(struct exchange *exchange, const struct vkey *witness,
			const struct vkey *log)
{
	struct err *err = &exchange->failure;
	struct checkpoint checkpoint;

	if (!exchange->url)
		return err_set(err, ERR_INPUT, "the policy gives no URL for it");
	if (exchange->status != 200) {
		exchange_explain(exchange);
		return false;
	}
	return checkpoint_parse(buf_slice(&exchange->reply), &checkpoint, err) &&
	       (checkpoint_is_from(&checkpoint, log) ||
		err_set(err, ERR_INPUT, "its checkpoint is not signed by this log's key")) &&
	       (note_check(&checkpoint.note, witness, NULL) == NOTE_SIGNED ||
		err_set(err, ERR_INPUT, "its checkpoint is not cosigned by the key in the policy"));
}

void witnesses_ask(const struct tlog_policy *policy, uint64_t witnesses, const struct vkey *log,
		   witness_answer_fn *answer, void *context)
{
	const struct policy_name *names = policy->names.items;
	struct exchange *exchanges = mem_zeroed(POLICY_NAMES_MAX, sizeof(*exchanges));

	for (size_t i = 0; i < policy->names.len; i++)
		if (witnesses & policy_bit(i) && names[i].url)
			exchanges[i].url = mem_printf("%s/%s/checkpoint", names[i].url,
						      hash_hex(hash_of(slice_str(log->name))).text);
	exchange_all(exchanges, policy->names.len, NOTE_SIZE_MAX, WITNESS_WAIT_SECONDS);
	for (size_t i = 0; i < policy->names.len; i++) {
		if (!(witnesses & policy_bit(i)) || !names[i].is_witness)
			continue;
		if (read_answer(&exchanges[i], &names[i].key, log))
			answer(context, i, buf_slice(&exchanges[i].reply), NULL);
		else
			answer(context, i, (struct slice){0}, &exchanges[i].failure);
		exchange_free(&exchanges[i]);
	}
	free(exchanges);
}
