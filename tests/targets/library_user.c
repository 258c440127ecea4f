/* Uses libstackshot as a host program would, and prints nothing unless a check fails. Its
 * arguments are a scenario, a scratch file, and a command that prints "ready". */
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stackshot.h>
#include <string.h>
#include <sys/wait.h>

#include "target.h"

#define CHECK(condition) check(condition, __LINE__)

static const char *scratch;
static const char *const *command;

/* Names that the library uses inside. */
int rank, printable, profile_new, cplus_demangle_v3_callback;

static void check(int holds, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: %s\n", line, stackshot_error());
	exit(1);
}

static double share_of_call(const stackshot_profile *profile, const char *callee)
{
	stackshot_ranking *ranking = stackshot_rank(profile, NULL);
	const stackshot_site *site;
	double share = 0, previous = 1;
	for (size_t i = 0; (site = stackshot_site_at(ranking, i)); i++) {
		CHECK(site->low <= site->fraction && site->fraction <= site->high);
		CHECK(site->fraction <= previous);
		previous = site->fraction;
		if (site->callee && !strcmp(site->callee, callee)) {
			CHECK(site->line > 0 && strstr(site->file, "speedup.c") && site->module);
			share += site->fraction;
		}
	}
	stackshot_ranking_free(ranking);
	return share;
}

static void save(const stackshot_profile *profile, const char *format)
{
	FILE *out = fopen(scratch, "w");
	CHECK(!stackshot_write(profile, NULL, format, out) && ftell(out) > 0);
	fclose(out);
}

static void launch_save_and_read(void)
{
	stackshot_recorder *recorder = stackshot_launch(command, NULL);
	stackshot_profile *profile = stackshot_run(recorder);
	CHECK(profile && stackshot_wait(recorder) == 0);
	stackshot_recorder_free(recorder);
	CHECK(share_of_call(profile, "parse") > 0.25);

	static const char *const formats[] = { "text",	"html",	      "svg", "folded",
					       "pprof", "speedscope", "JSON" };
	for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
		save(profile, formats[i]);
	stackshot_profile *again = stackshot_read(scratch);
	CHECK(again && share_of_call(again, "parse") == share_of_call(profile, "parse"));
	stackshot_profile_free(again);
	stackshot_profile_free(profile);
}

static pid_t start_child(const char *const *argv)
{
	int ends[2];
	CHECK(!pipe(ends));
	pid_t pid = fork();
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		execvp(argv[0], (char *const *)argv);
		_exit(127);
	}
	close(ends[1]);
	char text[16];
	CHECK(read(ends[0], text, sizeof text) >= 0);
	close(ends[0]);
	return pid;
}

static int status_of(pid_t pid)
{
	int status;
	CHECK(waitpid(pid, &status, 0) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void sample_and_drop(stackshot_recorder *recorder)
{
	stackshot_profile *profile = stackshot_run(recorder);
	CHECK(profile != NULL);
	stackshot_profile_free(profile);
	stackshot_recorder_free(recorder);
}

/* One child has exited already, and the other exits while it is being sampled. */
static void leave_the_host_alone(void)
{
	struct sigaction before[NSIG] = { 0 }, after = { 0 };
	sigset_t mask_before, mask_after;
	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &before[number]);
	sigprocmask(SIG_BLOCK, NULL, &mask_before);

	pid_t bystander = start_child((const char *[]){ "sh", "-c", "exit 5", NULL });
	pid_t target = start_child(command);
	stackshot_options *options = stackshot_options_new();
	CHECK(!stackshot_options_set(options, "rate", "2000"));
	CHECK(!stackshot_options_set(options, "duration", "60s"));
	stackshot_recorder *recorder = stackshot_attach(target, options);
	stackshot_options_free(options);
	CHECK(stackshot_pid(recorder) == target && stackshot_wait(recorder) == -1);
	sample_and_drop(recorder);
	sample_and_drop(stackshot_launch((const char *[]){ "true", NULL }, NULL));
	CHECK(status_of(bystander) == 5 && status_of(target) == 0);

	sigprocmask(SIG_BLOCK, NULL, &mask_after);
	for (int number = 1; number < NSIG; number++) {
		CHECK(sigaction(number, NULL, &after) ||
		      after.sa_handler == before[number].sa_handler);
		CHECK(sigismember(&mask_before, number) == sigismember(&mask_after, number));
	}
}

static void *stop_soon(void *recorder)
{
	usleep(100000);
	stackshot_stop(recorder);
	return NULL;
}

static void stop_from_another_thread(void)
{
	stackshot_recorder *recorder = stackshot_launch(command, NULL);
	pthread_t thread;
	CHECK(recorder && !pthread_create(&thread, NULL, stop_soon, recorder));
	stackshot_profile *profile = stackshot_run(recorder);
	pthread_join(thread, NULL);
	CHECK(profile && !kill(stackshot_pid(recorder), SIGTERM));
	CHECK(stackshot_wait(recorder) == 128 + SIGTERM);
	stackshot_profile_free(profile);
	stackshot_recorder_free(recorder);
}

static int says(const char *text)
{
	return strstr(stackshot_error(), text) != NULL;
}

static void fail_quietly(void)
{
	CHECK(!stackshot_run(NULL) && says("NULL"));
	stackshot_recorder *none = stackshot_launch((const char *[]){ "/no/program", NULL }, NULL);
	CHECK(!stackshot_site_at(stackshot_rank(stackshot_run(none), NULL), 0));
	CHECK(stackshot_write(NULL, NULL, "text", stdout) == -1 && says("/no/program"));
	CHECK(!stackshot_launch((const char *[]){ NULL }, NULL) && says("no program"));
	CHECK(!stackshot_attach(getpid(), NULL) && !stackshot_attach(-1, NULL));
	CHECK(!stackshot_read("/no/run.json") && says("/no/run.json"));

	stackshot_options *options = stackshot_options_new();
	CHECK(stackshot_options_set(options, "shots", "many") == -1 && says("many"));
	CHECK(stackshot_options_set(options, "colour", NULL) == -1 && says("colour"));
	CHECK(stackshot_options_set(options, "by", NULL) == -1 && says("site"));
	stackshot_profile *profile = stackshot_read(scratch);
	CHECK(stackshot_write(profile, options, "pdf", stdout) == -1 && says("pdf"));
	FILE *full = fopen("/dev/full", "w");
	CHECK(stackshot_write(profile, options, "json", full) == -1 && says("No space"));
	fclose(full);
	stackshot_profile_free(profile);
	stackshot_options_free(options);
	stackshot_options_free(NULL);
	stackshot_recorder_free(NULL);
	stackshot_profile_free(NULL);
	stackshot_ranking_free(NULL);
}

static void print_threads(void)
{
	stackshot_options *options = stackshot_options_new();
	CHECK(!stackshot_options_set(options, "by", "thread"));
	CHECK(!stackshot_options_set(options, "idle", NULL));
	stackshot_profile *profile = stackshot_read(scratch);
	stackshot_ranking *ranking = stackshot_rank(profile, options);
	const stackshot_site *site;
	for (size_t i = 0; (site = stackshot_site_at(ranking, i)); i++)
		printf("%d %d %lu\n", site->pid, site->tid, site->samples);
	stackshot_ranking_free(ranking);
	stackshot_profile_free(profile);
	stackshot_options_free(options);
}

static void print_in_locale(void)
{
	CHECK(setlocale(LC_ALL, "") && *localeconv()->decimal_point == ',');
	stackshot_profile *profile = stackshot_read(scratch);
	CHECK(!stackshot_write(profile, NULL, command[0], stdout));
	CHECK(*localeconv()->decimal_point == ',');
	stackshot_profile_free(profile);
}

static void print_masked_unmasked_and_masked(void)
{
	stackshot_options *options = stackshot_options_new();
	CHECK(!stackshot_options_set(options, "unmasked", NULL));
	stackshot_profile *profile = stackshot_read(scratch);
	for (int round = 0; round < 3; round++)
		CHECK(!stackshot_write(profile, round == 1 ? options : NULL, "json", stdout));
	stackshot_profile_free(profile);
	stackshot_options_free(options);
}

static void print_core(void)
{
	stackshot_options *options = stackshot_options_new();
	CHECK(!stackshot_options_set(options, "core", scratch));
	CHECK(!stackshot_options_set(options, "split", command[0]));
	stackshot_recorder *recorder = stackshot_attach(0, options);
	stackshot_profile *profile = stackshot_run(recorder);
	stackshot_recorder_free(recorder);
	CHECK(!stackshot_write(profile, NULL, "json", stdout));
	stackshot_profile_free(profile);
	stackshot_options_free(options);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "launch", launch_save_and_read },
		{ "host", leave_the_host_alone },
		{ "stop", stop_from_another_thread },
		{ "errors", fail_quietly },
		{ "threads", print_threads },
		{ "core", print_core },
		{ "locale", print_in_locale },
		{ "secrets", print_masked_unmasked_and_masked },
	};
	alarm(LIFETIME_SECONDS);
	scratch = argv[2];
	command = (const char *const *)argv + 3;
	for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run();
			return 0;
		}
	return 2;
}
