#include "image/background.h"

#include <pthread.h>
#include <signal.h>

/* More than one, so that a large program does not keep the files of small ones held. */
enum { MAX_THREADS = 3 };

struct BackgroundTask {
	void (*work)(void *data); /* NULL tells a thread to end */
	void *data;
	GMutex lock;
	GCond changed;
	bool is_done;
};

struct Background {
	GAsyncQueue *tasks;
	pthread_t threads[MAX_THREADS];
	size_t thread_count;
	_Atomic int unfinished;
};

static void task_clear(void *box)
{
	BackgroundTask *task = box;
	g_mutex_clear(&task->lock);
	g_cond_clear(&task->changed);
}

void background_task_release(BackgroundTask *task)
{
	g_atomic_rc_box_release_full(task, task_clear);
}

static void run_task(BackgroundTask *task)
{
	task->work(task->data);
	g_mutex_lock(&task->lock);
	task->is_done = true;
	g_cond_signal(&task->changed);
	g_mutex_unlock(&task->lock);
}

static void *run_tasks(void *data)
{
	Background *background = data;
	for (BackgroundTask *task; (task = g_async_queue_pop(background->tasks))->work;) {
		run_task(task);
		background_task_release(task);
		background->unfinished--;
	}
	return NULL;
}

/* Not a GThreadPool, whose threads take the caller's signals and outlive the pool. */
static void add_thread(Background *background)
{
	sigset_t all, before;
	sigfillset(&all);
	/* Each stop sends us one. Blocked, it would be queued and wake another thread. */
	sigdelset(&all, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	pthread_t *thread = &background->threads[background->thread_count];
	if (pthread_create(thread, NULL, run_tasks, background) == 0)
		background->thread_count++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

Background *background_new(void)
{
	Background *background = g_new0(Background, 1);
	background->tasks = g_async_queue_new();
	return background;
}

void background_free(Background *background)
{
	if (!background)
		return;
	BackgroundTask end = { NULL };
	for (size_t i = 0; i < background->thread_count; i++)
		g_async_queue_push(background->tasks, &end);
	for (size_t i = 0; i < background->thread_count; i++)
		pthread_join(background->threads[i], NULL);
	g_async_queue_unref(background->tasks);
	g_free(background);
}

BackgroundTask *background_start(Background *background, void (*work)(void *data), void *data)
{
	BackgroundTask *task = g_atomic_rc_box_new(BackgroundTask);
	*task = (BackgroundTask){ work, data };
	g_mutex_init(&task->lock);
	g_cond_init(&task->changed);
	/* The length is negative while threads wait for work. */
	if (background && background->thread_count < MAX_THREADS &&
	    g_async_queue_length(background->tasks) >= 0)
		add_thread(background);
	if (background && background->thread_count) {
		background->unfinished++;
		g_async_queue_push(background->tasks, g_atomic_rc_box_acquire(task));
	} else {
		run_task(task);
	}
	return task;
}

bool background_is_busy(Background *background)
{
	return background && background->unfinished;
}

bool background_task_is_done(BackgroundTask *task)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&task->lock);
	return task->is_done;
}

void background_task_wait(BackgroundTask *task)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&task->lock);
	while (!task->is_done)
		g_cond_wait(&task->changed, &task->lock);
}
