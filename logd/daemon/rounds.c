/* Group commit. Each sender has a queue of its own and a turn in every round. */
#include <stdlib.h>

#include "logd/daemon/daemon.h"

/* A turn takes no further job once it has lasted this long. */
#define TURN_TIME (10 * TIME_MS)
#define LONG_OVERRUN TIME_SECOND
/* A second or two of reading, which a few bytes of well-chosen old ids could multiply at will. */
#define JOB_READS_MAX 1000

/* So much makes a good block, and would otherwise be written raw, then erased, then packed. */
#define BULK_BYTES (768 * KIB)

struct round {
	struct job *first, **end;
};

void job_submit(struct collector *collector, struct job *job)
{
	struct account *account = job->account;

	if (!account->first)
		*LIST_PUSH(&collector->waiting) = account;
	job->next = NULL;
	*(account->first ? &account->last->next : &account->first) = job;
	account->last = job;
}

void job_refuse(struct job *job, enum refusal refusal, const char *format, ...)
{
	va_list args;

	if (job->refusal)
		return;
	job->refusal = refusal;
	va_start(args, format);
	buf_vprintf(&job->detail, format, args);
	va_end(args);
}

void job_set_format(struct job *job, struct slice name)
{
	struct buf names = {0};

	job->adapter = adapter_by_name(name);
	if (job->adapter)
		return;
	adapter_list_names(&names);
	job_refuse(job, REFUSAL_UNSUPPORTED, "there is no such format. The formats are: %s",
		   buf_str(&names));
	buf_free(&names);
}

void job_finish(struct collector *collector, struct job *job)
{
	intake_answer(collector, job);
	job->done(collector, job);
}

void job_clear(struct job *job)
{
	buf_free(&job->body);
	buf_free(&job->session);
	buf_free(&job->detail);
	buf_free(&job->answer);
	free(job->filed.items);
	*job = (struct job){0};
}

int64_t round_delay(const struct collector *collector)
{
	int64_t least = -1;

	for (size_t i = 0; least && i < collector->waiting.len; i++) {
		int64_t delay = account_delay(collector, collector->waiting.items[i]);

		least = least < 0 ? delay : MIN(least, delay);
	}
	return least;
}

static void note_outcome(struct collector *collector, const struct err *err)
{
	if (err && (!collector->trouble.kind || strcmp(collector->trouble.text, err->text) != 0))
		collector_tell(collector, "refusing events: %s", err->text);
	else if (!err && collector->trouble.kind)
		collector_tell(collector, "the log can be written again");
	if (err)
		collector->trouble = *err;
	else
		collector->trouble.kind = ERR_NONE;
}

bool transact(struct collector *collector, bool (*work)(struct collector *, void *, struct err *),
	      void *context)
{
	struct writer *writer = collector->writer;
	struct err err;

	if (!collector->broken && witnessing_ahead(collector->witnessing, &err)) {
		collector->broken = true;
		note_outcome(collector, &err);
	}
	if (collector->broken)
		return false;
	bool begun = writer_begin(writer, &err);
	uint64_t size = writer_size(writer);
	collector->bulk = 0;
	bool worked = begun && work(collector, context, &err) &&
		      (collector->bulk < BULK_BYTES || writer_seal(writer, &err));

	if (worked && writer_commit(writer, &err)) {
		collector->log_size = writer_size(writer);
		/* A commit that wrote nothing does not show that there is room again. */
		if (writer_size(writer) > size) {
			collector->commits++;
			note_outcome(collector, NULL);
		}
		return true;
	}
	writer_abort(writer);
	/* After a failed sync only a fresh start, which reads the disk again, can be trusted. */
	collector->broken = worked ? err.kind != ERR_FULL : !begun && err.kind == ERR_SYSTEM;
	note_outcome(collector, &err);
	return false;
}

enum refusal trouble_refusal(const struct collector *collector)
{
	return collector->trouble.kind == ERR_FULL ? REFUSAL_DISK_FULL : REFUSAL_UNWRITABLE;
}

static struct job *take_job(struct round *round, struct account *account)
{
	struct job *job = account->first;

	account->first = job->next;
	job->next = NULL;
	*round->end = job;
	round->end = &job->next;
	return job;
}

/* Inside the transaction, so that nothing of a sender follows its revocation in the log. */
static bool check_revoked(struct collector *collector, struct sender *sender, struct err *err)
{
	struct arena arena = {0};
	struct sender stored;
	bool ok =
		sender_get(&writer_store(collector->writer)->db, sender->id, &arena, &stored, err);

	if (ok)
		sender->revoked = stored.id ? stored.revoked : UINT64_MAX;
	arena_free(&arena);
	return ok;
}

static bool store_job(struct collector *collector, struct job *job, struct err *err)
{
	writer_limit_reads(collector->writer, JOB_READS_MAX);
	bool ok = intake_store(collector, job, err);

	if (!writer_limit_reads(collector->writer, 0) || ok || err->kind != ERR_INPUT)
		return ok;
	job->refusal = REFUSAL_TOO_COSTLY;
	return true;
}

static bool give_turn(struct collector *collector, struct round *round, struct account *account,
		      struct err *err)
{
	int64_t deadline = time_monotonic() + TURN_TIME;

	if (!check_revoked(collector, &account->sender, err))
		return false;
	do {
		struct job *job = take_job(round, account);

		if (account->sender.revoked)
			job->refusal = REFUSAL_UNKNOWN_SENDER;
		if (!job->refusal && !store_job(collector, job, err))
			return false;
	} while (account->first && !account_delay(collector, account) &&
		 time_monotonic() < deadline);
	/* Some requests cost far more than their size says, such as repeats of scattered old ids.
	 */
	int64_t overrun = time_monotonic() - deadline;

	if (overrun > LONG_OVERRUN) {
		collector->now = deadline + overrun;
		account_charge_time(collector, account, 4 * overrun);
	}
	return true;
}

static bool give_turns(struct collector *collector, void *round, struct err *err)
{
	for (size_t i = 0; i < collector->waiting.len; i++) {
		struct account *account = collector->waiting.items[i];

		if (!account_delay(collector, account) &&
		    !give_turn(collector, round, account, err))
			return false;
	}
	return true;
}

void round_run(struct collector *collector)
{
	struct round round = {.end = &round.first};
	size_t kept = 0;

	if (round_delay(collector) != 0)
		return;
	bool committed = transact(collector, give_turns, &round);
	/* If no job was even tried, none can be stored. */
	bool hopeless = !committed && !round.first;

	collector->now = time_monotonic();
	for (size_t i = 0; i < collector->waiting.len; i++) {
		struct account *account = collector->waiting.items[i];

		while (hopeless && account->first)
			take_job(&round, account);
		if (account->first)
			collector->waiting.items[kept++] = account;
	}
	collector->waiting.len = kept;
	for (struct job *job = round.first, *next = NULL; job; job = next) {
		next = job->next;
		if (!committed && !job->refusal)
			job->refusal = trouble_refusal(collector);
		if (collector->forwarder && !job->refusal)
			forward_publish(collector, job);
		else
			job_finish(collector, job);
	}
}
