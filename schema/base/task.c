#include "schema/base/task.h"

#include <sched.h>
#include <signal.h>

static void *run(void *context)
{
	const struct task *task = context;

	task->work(task->context);
	return NULL;
}

void task_start(struct task *task, void (*work)(void *context), void *context)
{
	sigset_t all;
	sigset_t before;

	task->work = work;
	task->context = context;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	task->running = pthread_create(&task->thread, NULL, run, task) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!task->running)
		work(context);
}

void task_wait(struct task *task)
{
	if (task->running)
		pthread_join(task->thread, NULL);
	task->running = false;
}

size_t task_cores(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
								    : 1;
}
