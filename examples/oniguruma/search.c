// search(pattern, text) matches on a pool thread, and resolves to [start, end] in bytes, or null.
// A match that runs away is rejected with a TimeoutError, and its thread is stopped.
#include <limits.h>
#include <oniguruma.h>
#include <stanchion/task.h>

// Oniguruma cannot free its backtracking stack when it is left in mid-match. This bounds what one timeout loses.
#define MOST_BACKTRACK_ENTRIES 20000

typedef struct {
  napi_deferred promise;
  regex_t* pattern;
  OnigRegion* region;
  OnigMatchParam* limits;
  UChar* text;
  size_t length;
  int result;
} Search;

static void release(napi_env env, void* data) {
  (void)env;
  Search* search = data;
  if (search->pattern) onig_free(search->pattern);
  if (search->region) onig_region_free(search->region, 1);
  if (search->limits) onig_free_match_param(search->limits);
  free(search->text);
  free(search);
}

static void work(stanchion_task* task, void* data) {
  (void)task;
  Search* search = data;
  const UChar *start = search->text, *end = start + search->length;
  search->result =
      onig_search_with_param(search->pattern, start, end, start, end, search->region, ONIG_OPTION_NONE, search->limits);
}

static napi_value describe(napi_env env, int code, OnigErrorInfo* where) {
  UChar text[ONIG_MAX_ERROR_MESSAGE_LEN];
  napi_value message, error = NULL;
  napi_create_string_utf8(env, (char*)text, onig_error_code_to_str(text, code, where), &message);
  napi_create_error(env, NULL, message, &error);
  return error;
}

static void done(napi_env env, napi_value timeout, void* data) {
  Search* search = data;
  if (timeout) {
    // The thread may still be matching, so `release` waits to be called as `killed`.
    napi_reject_deferred(env, search->promise, timeout);
    return;
  }
  napi_value answer, bound;
  napi_get_null(env, &answer);
  if (search->result >= 0) {
    napi_create_array(env, &answer);
    napi_create_int32(env, search->region->beg[0], &bound);
    napi_set_element(env, answer, 0, bound);
    napi_create_int32(env, search->region->end[0], &bound);
    napi_set_element(env, answer, 1, bound);
  }
  if (search->result >= ONIG_MISMATCH) {
    napi_resolve_deferred(env, search->promise, answer);
  } else {
    napi_reject_deferred(env, search->promise, describe(env, search->result, NULL));
  }
  release(env, search);
}

static UChar* copy_text(napi_env env, napi_value value, size_t* length) {
  if (napi_get_value_string_utf8(env, value, NULL, 0, length) != napi_ok) return NULL;
  char* text = malloc(*length + 1);
  if (text) napi_get_value_string_utf8(env, value, text, *length + 1, length);
  return (UChar*)text;
}

// Throws and returns false on failure.
static bool prepare(napi_env env, napi_value pattern, napi_value text, Search* search) {
  size_t length;
  UChar* source = copy_text(env, pattern, &length);
  search->text = copy_text(env, text, &search->length);
  search->region = onig_region_new();
  search->limits = onig_new_match_param();
  if (!source || !search->text || !search->region || !search->limits) {
    free(source);
    napi_throw_type_error(env, "ERR_INVALID_ARG_TYPE", "search takes a pattern and a text, both strings");
    return false;
  }
  OnigErrorInfo where;
  int status = onig_new(&search->pattern, source, source + length, ONIG_OPTION_NONE, ONIG_ENCODING_UTF8,
                        ONIG_SYNTAX_DEFAULT, &where);
  if (status != ONIG_NORMAL) napi_throw(env, describe(env, status, &where));
  free(source);
  // The budget takes the place of Oniguruma's own count of retries.
  onig_set_retry_limit_in_match_of_match_param(search->limits, ULONG_MAX);
  onig_set_match_stack_limit_size_of_match_param(search->limits, MOST_BACKTRACK_ENTRIES);
  return status == ONIG_NORMAL;
}

static napi_value start_search(napi_env env, napi_callback_info info) {
  size_t count = 2;
  napi_value arguments[2], promise;
  Search* search = calloc(1, sizeof *search);
  if (!search) return NULL;
  stanchion_task_options task = {
      .name = "oniguruma.search",
      .data = search,
      .work = work,
      .done = done,
      .killed = release,
      // Matching takes no locks, so it can be left anywhere.
      .killable_code = (const void*)onig_search,
  };
  if (napi_get_cb_info(env, info, &count, arguments, NULL, NULL) != napi_ok ||
      !prepare(env, arguments[0], arguments[1], search) ||
      napi_create_promise(env, &search->promise, &promise) != napi_ok) {
    release(env, search);
    return NULL;
  }
  return stanchion_task_queue(env, &task) == napi_ok ? promise : NULL;
}

NAPI_MODULE_INIT() {
  OnigEncoding encodings[] = {ONIG_ENCODING_UTF8};
  onig_initialize(encodings, 1);
  napi_value function;
  napi_create_function(env, "search", NAPI_AUTO_LENGTH, start_search, NULL, &function);
  napi_set_named_property(env, exports, "search", function);
  return exports;
}
