/* One piece of work on a thread of its own. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "schema/base/base.h"

/* Start one as {0}. It must not move while it runs. */
struct task {
	pthread_t thread;
	bool running;
	cpu_set_t cores;
	void (*work)(void *context);
	void *context;
};

/* The thread takes no signals. Where none can be made, the work is done before this returns. */
void task_start(struct task *task, void (*work)(void *context), void *context);
/* Takes one that is not running. */
void task_wait(struct task *task);
/* The cores that this process may use. */
size_t task_cores(void);
