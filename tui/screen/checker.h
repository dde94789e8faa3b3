/* Verifies the whole log beside the UI, and says in a few words how far it can be trusted. */
#pragma once

#include "replay/session/catalog.h"
#include "replay/verify/report.h"
#include "tui/screen/job.h"
#include "tui/screen/pen.h"

/* One block, or one stretch of missing records. */
struct link {
	uint64_t first, end, bytes;
	int64_t time; /* of its last record */
	struct hash prev, last;
	bool readable, is_tail, sound;
};

/* Start one as {.dir = ..., .catalog = ...}. */
struct checker {
	struct job job;
	LIST(struct link) links; /* under the job's lock */
	atomic_bool broken;
	struct report report; /* once the job is not running */

	bool begun;

	const char *dir;
	struct catalog *catalog;
};

/* Starts afresh if it has run before. */
void checker_start(struct checker *checker);
void checker_free(struct checker *checker);

/* Whether it runs, or waits for its turn. */
bool checker_is_busy(const struct checker *checker);
bool checker_has_report(const struct checker *checker);
size_t checker_count(struct checker *checker);
struct link checker_link(struct checker *checker, size_t place);
/* Whether anything so far shows the log tampered with. */
bool checker_failed(const struct checker *checker);
/* Append "intact", "FAILED" or the like, and give the style for it. */
enum style checker_words(const struct checker *checker, struct buf *out);
