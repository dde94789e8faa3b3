#include "logd/upkeep/housekeeping.h"

#include <stdlib.h>

#include "logd/index/counts.h"
#include "logd/upkeep/erasure.h"
#include "logd/upkeep/expiry.h"
#include "logd/writer/keys.h"
#include "logd/writer/writer_internal.h"
#include "schema/base/thread.h"
#include "schema/base/timestamp.h"

#define READER_PATIENCE_MS 200
#define FIRST_ROUND_PATIENCE TIME_SECOND
#define ROUND_EVERY (60 * TIME_SECOND)
#define COUNT_EVERY (5 * TIME_SECOND)
/* Counting takes at most one part in this many of a core. */
#define COUNTING_SHARE 20
/* A session is counted once it has had no record for so long. */
#define QUIET (5 * TIME_SECOND)
#define SESSIONS_TOLD 20

/* Each rotation logs a reading of the clock, so neither a restart nor a wrong clock puts it off. */
static bool is_new_day(struct clock_reading epoch_start)
{
	const struct clock_reading now = clock_reading_now();
	int64_t passed = 0;

	if (clock_uptime_between(&epoch_start, &now, &passed))
		return MAX(passed, imaxabs(now.time - epoch_start.time)) >= TIME_DAY;
	return (epoch_start.has_uptime && now.has_uptime) ||
	       imaxabs(now.time - epoch_start.time) >= TIME_DAY;
}

/* By number, since a journal would keep the names that have just expired. */
static void tell_of_expiry(const struct expiry *expiry, housekeeper_tell_fn *tell, void *context)
{
	const uint64_t records = ranges_count(&expiry->records);
	const uint64_t sessions = ranges_count(&expiry->whole_sessions);
	struct buf text = {0};
	uint64_t told = 0;

	buf_printf(&text, "the retention policy expired %s, with %s",
		   text_amount(records, "record").text, text_amount(sessions, "session").text);
	for (uint64_t id = 0; told < SESSIONS_TOLD && ranges_next(&expiry->whole_sessions, &id);
	     id++)
		buf_printf(&text, "%s@%" PRIu64, told++ ? ", " : ": ", id);
	buf_printf(&text, "%s; `tracewax erase --list` has the record of it",
		   told < sessions ? " and more" : "");
	if (records)
		tell(context, buf_str(&text));
	text.len = 0;
	buf_printf(
		&text,
		"WARNING: the expiry of %s waits, because nothing but the clock says that the time has come. It reads %s; see `tracewax retention apply --dry-run`",
		text_amount(expiry->waiting, "session").text,
		time_local(expiry->now, "%Y-%m-%d %H:%M %Z").text);
	if (expiry->waiting)
		tell(context, buf_str(&text));
	buf_free(&text);
}

static bool rotate_if_due(struct writer *writer, struct err *err)
{
	bool ok = writer_begin(writer, err) &&
		  (is_new_day(writer_epoch_start(writer)) ? writer_rotate(writer, err)
							  : writer_commit(writer, err));

	writer_abort(writer);
	return ok;
}

/* The rotation marks the day's work as done, so it comes second, but no failure keeps it off. */
static bool housekeep(struct writer *writer, bool *expiry_due, housekeeper_tell_fn *tell,
		      void *context, struct err *err)
{
	struct expiry expiry = {.yielding = true};
	const bool new_day = is_new_day(writer_epoch_start(writer));
	bool pending = false;
	struct err later;

	if (new_day || *expiry_due)
		*expiry_due = !expiry_apply(&expiry, writer, err);
	if (!*expiry_due)
		tell_of_expiry(&expiry, tell, context);
	expiry_free(&expiry);
	if (expiry.yielded || (writer->stop && *writer->stop))
		return true;
	bool ok = (!new_day || rotate_if_due(writer, &later)) &&
		  erasure_take_up(writer, READER_PATIENCE_MS, &pending, &later);

	if (!ok && !*expiry_due)
		*err = later;
	return ok && !*expiry_due;
}

bool writer_housekeep(struct writer *writer, housekeeper_tell_fn *tell, void *context,
		      struct err *err)
{
	return housekeep(writer, &(bool){false}, tell, context, err);
}

struct housekeeper {
	housekeeper_tell_fn *tell;
	void *context;
	struct thread thread;
	atomic_bool failing, begun;

	struct directory directory;
	struct counts counts;
	struct signer *identity;
	struct clock_reading epoch_start;
	bool expiry_due;
	uint64_t counted;    /* the store's generation at the last round of counting */
	int64_t count_until; /* one round must begin after this, when every session is quiet */
	struct err told;
};

static bool look(struct housekeeper *keeper, struct err *err)
{
	if (!store_begin(keeper->directory.store, err))
		return false;
	bool ok = directory_update(&keeper->directory, err);

	store_end(keeper->directory.store);
	return ok;
}

/* A writer is opened only when there is work, since each of its turns costs the others a little. */
static bool run_round(struct housekeeper *keeper, struct err *err)
{
	struct writer *writer = NULL;

	if (!look(keeper, err))
		return false;
	if (!keeper->directory.erasing && !keeper->expiry_due && !is_new_day(keeper->epoch_start))
		return true;
	if (!writer_open(keeper->directory.store->dir, &writer, err))
		return false;
	writer->stop = &keeper->thread.stopping;
	bool ok = housekeep(writer, &keeper->expiry_due, keeper->tell, keeper->context, err);

	keeper->epoch_start = writer_epoch_start(writer);
	writer_close(writer);
	return ok;
}

static void run_and_report(struct housekeeper *keeper)
{
	struct err err = {0};
	const bool ok = run_round(keeper, &err) || keeper->thread.stopping;

	if (!ok && strcmp(err.text, keeper->told.text) != 0) {
		char *warning = mem_printf("WARNING: %s", err.text);

		keeper->tell(keeper->context, warning);
		free(warning);
	}
	keeper->told = ok ? (struct err){0} : err;
	keeper->failing = !ok;
}

/* Readers count for themselves whatever is not stored, so a failure here harms nothing. */
static void count(struct housekeeper *keeper)
{
	const struct store *store = keeper->directory.store;
	struct err ignored;

	if (!look(keeper, &ignored) || keeper->directory.erasing)
		return;
	if (store->generation != keeper->counted)
		keeper->count_until = time_monotonic() + 2 * QUIET;
	keeper->counted = store->generation;
	if (!keeper->count_until)
		return;
	if (time_monotonic() > keeper->count_until)
		keeper->count_until = 0;
	(void)!counts_update(&keeper->counts, keeper->identity, time_now() - QUIET, &ignored);
	counts_clear(&keeper->counts);
}

static bool work(void *context, struct err *err)
{
	struct housekeeper *keeper = context;
	int64_t round_at = time_monotonic() + ROUND_EVERY;
	int64_t rest = COUNT_EVERY;

	(void)err;
	run_and_report(keeper);
	thread_raise(&keeper->thread, &keeper->begun);
	while (!thread_await(&keeper->thread, &keeper->thread.stopping, time_monotonic() + rest)) {
		if (time_monotonic() >= round_at) {
			run_and_report(keeper);
			round_at = time_monotonic() + ROUND_EVERY;
		}
		const int64_t start = time_monotonic();

		count(keeper);
		rest = MIN(MAX(COUNTING_SHARE * (time_monotonic() - start), COUNT_EVERY),
			   10 * ROUND_EVERY);
	}
	return true;
}

static void free_keeper(struct housekeeper *keeper)
{
	struct store *store = keeper->directory.store;

	counts_clear(&keeper->counts);
	directory_clear(&keeper->directory);
	store_close(store);
	signer_free(keeper->identity);
	free(keeper);
}

bool housekeeper_start(struct writer *writer, housekeeper_tell_fn *tell, void *context,
		       struct housekeeper **ret, struct err *err)
{
	struct housekeeper *keeper = mem_zeroed(1, sizeof(*keeper));
	const char *dir = writer->store->dir;

	keeper->tell = tell;
	keeper->context = context;
	keeper->epoch_start = writer_epoch_start(writer);
	keeper->directory.stop = &keeper->thread.stopping;
	keeper->counts.directory = &keeper->directory;
	*ret = NULL;
	if (!store_open(dir, &keeper->directory.store, err) ||
	    !keys_load(dir, KEYS_IDENTITY, &keeper->identity, err) ||
	    !thread_start(&keeper->thread, work, keeper, err)) {
		free_keeper(keeper);
		return false;
	}
	thread_await(&keeper->thread, &keeper->begun, time_monotonic() + FIRST_ROUND_PATIENCE);
	*ret = keeper;
	return true;
}

bool housekeeper_is_failing(const struct housekeeper *housekeeper)
{
	return housekeeper && housekeeper->failing;
}

void housekeeper_stop(struct housekeeper *housekeeper)
{
	if (!housekeeper)
		return;
	thread_stop(&housekeeper->thread);
	free_keeper(housekeeper);
}
