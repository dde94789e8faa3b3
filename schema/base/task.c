#include "schema/base/task.h"

#include <sched.h>
#include <signal.h>

static void *run(void *context)
{
	const struct task *task = context;

	sched_setaffinity(0, sizeof(task->cores), &task->cores);

	task->work(task->context);
	return NULL;
}

/* Left to itself the kernel often starts it on our core, and stops us while another core idles. */
static void start_elsewhere(struct task *task, pthread_attr_t *attributes)
{
	int ours = sched_getcpu();

	CPU_ZERO(&task->cores);
	if (sched_getaffinity(0, sizeof(task->cores), &task->cores) != 0 ||
	    CPU_COUNT(&task->cores) < 2 || ours < 0)
		return;
	cpu_set_t others = task->cores;

	CPU_CLR((size_t)ours, &others);
	pthread_attr_setaffinity_np(attributes, sizeof(others), &others);
}

void task_start(struct task *task, void (*work)(void *context), void *context)
{
	pthread_attr_t attributes;
	sigset_t all;
	sigset_t before;

	task->work = work;
	task->context = context;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_attr_init(&attributes);
	start_elsewhere(task, &attributes);
	task->running = pthread_create(&task->thread, &attributes, run, task) == 0;
	pthread_attr_destroy(&attributes);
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
