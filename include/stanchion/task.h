/*
 * Worker-pool tasks with a timeout, for Node-API addons in C or C++. See docs/addon-tasks.md.
 *
 * The header is all there is to link. In a process that runs without Stanchion, a task goes to Node's own pool
 * and has no timeout.
 */
#ifndef STANCHION_TASK_H_
#define STANCHION_TASK_H_

#include <node_api.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#if NAPI_VERSION < 8
#error "stanchion/task.h needs Node-API 8 or later"
#endif

typedef struct stanchion_task stanchion_task;

typedef struct {
  /* Names the task in errors and logs, such as "oniguruma.search". */
  const char* name;
  /* Passed to each callback. */
  void* data;

  /* On a pool thread. It must not call Node-API. */
  void (*work)(stanchion_task* task, void* data);
  /*
   * Optional. On the monitor thread, each time the budget runs out, while `work` may still be running. Return the
   * milliseconds to add, or 0 to end the task. It must not block: every other deadline waits for it.
   */
  uint32_t (*timed_out)(void* data, uint32_t elapsed_ms);
  /*
   * On the event loop, once. If `timeout` is NULL, `work` has returned and `data` may be freed. Otherwise it is the
   * TimeoutError, `work` may still be running, and `data` must stay untouched until `killed`.
   */
  void (*done)(napi_env env, napi_value timeout, void* data);
  /* Optional. On the event loop, after `done` with a timeout, once no thread uses `data` any more. */
  void (*killed)(napi_env env, void* data);

  /* 0 for the configured task budget. */
  uint32_t budget_ms;
  /*
   * Optional: an address in the library whose code may be left at any instruction, as if by longjmp. No destructor
   * runs and no lock is released. Without it, `work` should return once stanchion_task_cancelled() is true.
   */
  const void* killable_code;
} stanchion_task_options;

/* Everything from here to the two functions at the end is private. */

/* What the pool reads. Compiled addons depend on this layout, so a change needs a new version. */
typedef struct {
  void* task;
  void (*run)(void* task);
  uint32_t (*overran)(void* task, uint32_t elapsed_ms);
  void (*leave)(void* task);
  const void* killable_code;
} stanchion_task_v1;

enum { STANCHION_TASK_EVENT_FINISHED, STANCHION_TASK_EVENT_TIMED_OUT, STANCHION_TASK_EVENT_KILLED };

struct stanchion_task {
  stanchion_task_v1 pool_view;
  stanchion_task_options options;
  napi_async_work fallback;
  int cancelled;
  volatile int may_leave;
  jmp_buf way_out;
};

static inline void stanchion_task_run_(void* self) {
  stanchion_task* task = (stanchion_task*)self;
  if (setjmp(task->way_out) == 0) {
    task->may_leave = 1;
    task->options.work(task, task->options.data);
  }
  task->may_leave = 0;
}

/* Runs in a signal handler on the task's thread, which is never used again. */
static inline void stanchion_task_leave_(void* self) {
  stanchion_task* task = (stanchion_task*)self;
  if (!task->may_leave) return;
  task->may_leave = 0;
  longjmp(task->way_out, 1);
}

static inline uint32_t stanchion_task_overran_(void* self, uint32_t elapsed_ms) {
  stanchion_task* task = (stanchion_task*)self;
  uint32_t extension = task->options.timed_out ? task->options.timed_out(task->options.data, elapsed_ms) : 0;
  if (extension == 0) __atomic_store_n(&task->cancelled, 1, __ATOMIC_SEQ_CST);
  return extension;
}

static inline napi_value stanchion_task_notify_(napi_env env, napi_callback_info info) {
  size_t count = 2;
  napi_value arguments[2];
  void* self;
  int32_t event;
  if (napi_get_cb_info(env, info, &count, arguments, NULL, &self) != napi_ok) return NULL;
  if (napi_get_value_int32(env, arguments[0], &event) != napi_ok) return NULL;
  stanchion_task_options options = ((stanchion_task*)self)->options;
  if (event != STANCHION_TASK_EVENT_TIMED_OUT) free(self);
  if (event != STANCHION_TASK_EVENT_KILLED) {
    options.done(env, event == STANCHION_TASK_EVENT_TIMED_OUT ? arguments[1] : NULL, options.data);
  } else if (options.killed) {
    options.killed(env, options.data);
  }
  return NULL;
}

static inline void stanchion_task_execute_(napi_env env, void* self) {
  (void)env;
  stanchion_task_run_(self);
}

static inline void stanchion_task_complete_(napi_env env, napi_status status, void* self) {
  (void)status;
  stanchion_task_options options = ((stanchion_task*)self)->options;
  napi_delete_async_work(env, ((stanchion_task*)self)->fallback);
  free(self);
  options.done(env, NULL, options.data);
}

#define STANCHION_TASK_TRY_(call)           \
  do {                                      \
    napi_status status_ = (call);           \
    if (status_ != napi_ok) return status_; \
  } while (0)

/* globalThis[Symbol.for('stanchion.task.v1')] */
static inline napi_status stanchion_task_find_pool_(napi_env env, napi_value* submit) {
  napi_value global, symbol, symbol_for, key;
  STANCHION_TASK_TRY_(napi_get_global(env, &global));
  STANCHION_TASK_TRY_(napi_get_named_property(env, global, "Symbol", &symbol));
  STANCHION_TASK_TRY_(napi_get_named_property(env, symbol, "for", &symbol_for));
  STANCHION_TASK_TRY_(napi_create_string_utf8(env, "stanchion.task.v1", NAPI_AUTO_LENGTH, &key));
  STANCHION_TASK_TRY_(napi_call_function(env, symbol, symbol_for, 1, &key, &key));
  return napi_get_property(env, global, key, submit);
}

static inline napi_status stanchion_task_submit_(napi_env env, stanchion_task* task) {
  static const napi_type_tag tag = {0x7374616e6368696fULL, 0x6e2e7461736b2e31ULL};
  napi_value submit, name, arguments[4];
  napi_valuetype type;
  STANCHION_TASK_TRY_(napi_create_string_utf8(env, task->options.name, NAPI_AUTO_LENGTH, &name));
  STANCHION_TASK_TRY_(stanchion_task_find_pool_(env, &submit));
  STANCHION_TASK_TRY_(napi_typeof(env, submit, &type));
  if (type != napi_function) {
    STANCHION_TASK_TRY_(napi_create_async_work(env, NULL, name, stanchion_task_execute_, stanchion_task_complete_, task,
                                               &task->fallback));
    return napi_queue_async_work(env, task->fallback);
  }
  arguments[1] = name;
  STANCHION_TASK_TRY_(napi_create_external(env, &task->pool_view, NULL, NULL, &arguments[0]));
  STANCHION_TASK_TRY_(napi_type_tag_object(env, arguments[0], &tag));
  STANCHION_TASK_TRY_(napi_create_uint32(env, task->options.budget_ms, &arguments[2]));
  STANCHION_TASK_TRY_(napi_create_function(env, NULL, 0, stanchion_task_notify_, task, &arguments[3]));
  /* A call that fails may have been cut off after the pool took the task, as when a Worker is terminated. */
  task->pool_view.task = task;
  return napi_call_function(env, submit, submit, 4, arguments, NULL);
}

#undef STANCHION_TASK_TRY_

/* Queues a task. `options` is copied. Unless this returns napi_ok, `done` will not be called. */
static inline napi_status stanchion_task_queue(napi_env env, const stanchion_task_options* options) {
  if (!options || !options->name || !options->work || !options->done) return napi_invalid_arg;
  stanchion_task* task = (stanchion_task*)calloc(1, sizeof *task);
  if (!task) return napi_generic_failure;
  task->options = *options;
  task->pool_view.run = stanchion_task_run_;
  task->pool_view.overran = stanchion_task_overran_;
  task->pool_view.leave = stanchion_task_leave_;
  task->pool_view.killable_code = options->killable_code;
  napi_status status = stanchion_task_submit_(env, task);
  if (status != napi_ok && !task->pool_view.task) free(task);
  return status;
}

/* For `work`: whether the task has timed out, so that nobody wants its result. */
static inline bool stanchion_task_cancelled(const stanchion_task* task) {
  return __atomic_load_n(&task->cancelled, __ATOMIC_SEQ_CST) != 0;
}

#endif /* STANCHION_TASK_H_ */
