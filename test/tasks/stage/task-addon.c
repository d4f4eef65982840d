// run(mode, budgetMs, extensions, report) queues a task, and calls report(event, error, timesAsked) on the event loop.
#include <stanchion/task.h>
#include <unistd.h>

enum { FINISH_AFTER_300_MS, STOP_WHEN_CANCELLED, SPIN_UNTIL_KILLED };

typedef struct {
  uint32_t mode, extensions, asked;
  napi_ref report;
} Job;

static void work(stanchion_task* task, void* data) {
  uint32_t mode = ((Job*)data)->mode;
  if (mode == FINISH_AFTER_300_MS) usleep(300000);
  while (mode == STOP_WHEN_CANCELLED && !stanchion_task_cancelled(task)) usleep(1000);
  for (volatile uint32_t spinning = mode; spinning == SPIN_UNTIL_KILLED;) continue;
}

static uint32_t timed_out(void* data, uint32_t elapsed_ms) {
  Job* job = data;
  return job->asked++ < job->extensions && elapsed_ms > 0 ? 100 : 0;
}

static void tell(napi_env env, Job* job, const char* event, napi_value error) {
  napi_value report, arguments[3] = {NULL, error, NULL};
  napi_get_reference_value(env, job->report, &report);
  napi_create_string_utf8(env, event, NAPI_AUTO_LENGTH, &arguments[0]);
  if (!error) napi_get_null(env, &arguments[1]);
  napi_create_uint32(env, job->asked, &arguments[2]);
  napi_call_function(env, report, report, 3, arguments, NULL);
}

static void done(napi_env env, napi_value timeout, void* data) { tell(env, data, "done", timeout); }
static void killed(napi_env env, void* data) { tell(env, data, "killed", NULL); }

static napi_value run(napi_env env, napi_callback_info info) {
  size_t count = 4;
  napi_value arguments[4];
  Job* job = calloc(1, sizeof *job);
  stanchion_task_options task = {
      .name = "test.task", .data = job, .work = work, .timed_out = timed_out, .done = done, .killed = killed};
  napi_get_cb_info(env, info, &count, arguments, NULL, NULL);
  napi_get_value_uint32(env, arguments[0], &job->mode);
  napi_get_value_uint32(env, arguments[1], &task.budget_ms);
  napi_get_value_uint32(env, arguments[2], &job->extensions);
  napi_create_reference(env, arguments[3], 1, &job->report);
  if (job->mode == SPIN_UNTIL_KILLED) task.killable_code = (const void*)work;
  stanchion_task_queue(env, &task);
  return NULL;
}

NAPI_MODULE_INIT() {
  napi_create_function(env, "run", NAPI_AUTO_LENGTH, run, NULL, &exports);
  return exports;
}
