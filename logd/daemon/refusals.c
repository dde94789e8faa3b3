/* Refusals are counted, and logged only with each heartbeat, so that a flood cannot fill the log.
 */
#include "logd/daemon/daemon.h"
#include "schema/codec/json_write.h"
#include "schema/proof/fields.h"

const struct refusal_kind refusal_kinds[REFUSALS] = {
	[REFUSAL_UNKNOWN_SENDER] =
		{"unknown_sender",
		 "the sender is unknown or revoked; `tracewax sender add` admits one", 401, false},
	[REFUSAL_TOO_LARGE] = {"too_large", "the request is over the size limit", 413, false},
	[REFUSAL_MALFORMED] = {"malformed", "the request cannot be decoded", 400, false},
	[REFUSAL_UNSUPPORTED] = {"unsupported", "the collector does not take that", 415, false},
	[REFUSAL_TOO_FAST] = {"too_fast", "the sender is over its rate", 429, true},
	[REFUSAL_CONNECTIONS] = {"too_many_connections", "the sender has too many connections", 429,
				 true},
	[REFUSAL_QUEUE_FULL] = {"queue_full", "the queue is full", 503, true},
	[REFUSAL_DISK_FULL] = {"disk_full", "the collector's disk is full", 503, true},
	[REFUSAL_UNWRITABLE] = {"unwritable", "the log cannot be written", 503, true},
	[REFUSAL_STOPPING] = {"stopping", "the collector is stopping", 503, true},
	[REFUSAL_STALLED] = {"stalled", "the sender stalled", 408, true},
	[REFUSAL_CUT_SHORT] = {"cut_short", "the request ended early", 400, false},
	[REFUSAL_UNFORWARDED] = {"not_forwarded", "NATS is not taking events", 503, true},
};

void refusal_count(struct collector *collector, struct account *account, enum refusal refusal,
		   uint64_t count, uint64_t bytes)
{
	struct slice name = account->sender.id ? account->sender.name : SLICE("someone");

	if (!account->refused[refusal].count)
		collector_tell(collector, "refused %.*s: %s", SLICE_FMT(name),
			       refusal_kinds[refusal].text);
	account->refused[refusal].count += count;
	account->refused[refusal].bytes = add_capped(account->refused[refusal].bytes, bytes);
	collector->refused[refusal] += count;
}

void refusal_add_answer(struct buf *out, enum refusal refusal, struct slice detail)
{
	const struct refusal_kind *kind = &refusal_kinds[refusal];

	buf_add_byte(out, '{');
	json_put_string(out, "error", slice_str(kind->name));
	json_put_string(out, "message", detail.len ? detail : slice_str(kind->text));
	json_put_bool(out, "retry", kind->passing);
	buf_add_str(out, "}\n");
}

static bool log_one(struct collector *collector, const struct account *account,
		    enum refusal refusal, struct err *err)
{
	struct buf payload = {0};

	fields_put(&payload, "cause", slice_str(refusal_kinds[refusal].name));
	fields_put_count(&payload, "count", account->refused[refusal].count);
	fields_put_count(&payload, "bytes", account->refused[refusal].bytes);
	fields_put(&payload, "since", slice_str(time_rfc3339(collector->refusals_since).text));
	struct record record = {.kind = RECORD_REFUSAL,
				.sender = account->sender.id,
				.payload = buf_slice(&payload)};
	bool ok = writer_append(collector->writer, &record, err);

	buf_free(&payload);
	return ok;
}

bool refusals_log(struct collector *collector, struct err *err)
{
	for (size_t i = 0; i < collector->accounts.len; i++) {
		const struct account *account = collector->accounts.items[i];

		for (enum refusal refusal = 0; refusal < REFUSALS; refusal++)
			if (account->refused[refusal].count &&
			    !log_one(collector, account, refusal, err))
				return false;
	}
	return true;
}

void refusals_forget(struct collector *collector)
{
	for (size_t i = 0; i < collector->accounts.len; i++)
		memset(collector->accounts.items[i]->refused, 0,
		       sizeof(collector->anonymous.refused));
	collector->refusals_since = time_now();
}

uint64_t refusals_total(const struct collector *collector)
{
	uint64_t total = 0;

	for (enum refusal refusal = 0; refusal < REFUSALS; refusal++)
		total += collector->refused[refusal];
	return total;
}
