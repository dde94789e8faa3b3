#include "tui/screen/job.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define NICENESS 3

static void *run(void *context)
{
	struct job *job = context;

	/* On Linux this lowers the one thread, which leaves a busy machine to the keys first. */
	(void)!nice(NICENESS);
	job->ok = job->work(job->context, &job->err);
	job->returned = true;
	return NULL;
}

void job_start(struct job *job, job_fn *work, void *context)
{
	sigset_t all;
	sigset_t before;

	job_stop(job);
	*job = (struct job){.lock = PTHREAD_MUTEX_INITIALIZER, .work = work, .context = context};
	/* Signals must reach the thread that owns the terminal. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&job->thread, NULL, run, job);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	job->running = !failure;
	if (failure)
		err_fill(&job->err, ERR_SYSTEM, "cannot start a thread: %s", strerror(failure));
}

bool job_collect(struct job *job)
{
	if (!job->running || !job->returned)
		return false;
	job_stop(job);
	return true;
}

void job_stop(struct job *job)
{
	if (!job->running)
		return;
	job->stopping = true;
	pthread_join(job->thread, NULL);
	job->running = false;
}

unsigned job_percent(const struct job *job)
{
	double total = (double)job->total;
	double percent = total > 0 ? 100 * (double)job->progress / total : 0;

	return (unsigned)MIN(percent, 99);
}

bool job_advance(struct job *job, uint64_t progress, uint64_t total, struct err *err)
{
	job->progress = progress;
	job->total = total;
	return !job->stopping || err_set(err, ERR_USAGE, "stopped before the end");
}
