/* Long work in a thread of its own, so that keys never wait for it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "schema/base/err.h"

/* Runs in the thread. It must not touch the UI or its catalog. */
typedef bool job_fn(void *context, struct err *err);

/* Start one as {0}. */
struct job {
	pthread_mutex_t lock; /* guards whatever the work shares before it is done */
	atomic_bool stopping, returned;
	atomic_uint_fast64_t progress, total;
	bool running; /* until job_collect has seen it return */
	bool ok;      /* this and `err` hold once it is not running */
	struct err err;

	pthread_t thread;
	job_fn *work;
	void *context;
};

void job_start(struct job *job, job_fn *work, void *context);
/* True once, when the work has returned. All that it wrote can then be read freely. */
bool job_collect(struct job *job);
/* Ask it to stop, and wait until it has. */
void job_stop(struct job *job);
unsigned job_percent(const struct job *job);

/* For the work to call often. False, with `err` filled in, when it should stop. */
MUST_USE bool job_advance(struct job *job, uint64_t progress, uint64_t total, struct err *err);
