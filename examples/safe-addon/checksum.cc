#include <stanchion/node-api.h>

#include <numeric>

// checksum(bytes, skip = 0) adds up the bytes after the first `skip`. The parameter types are the argument checks.
static napi_value Checksum(napi_env env, napi_callback_info info) {
  return stanchion::With(env, info)
      .onVal([&](stanchion::Bytes bytes, std::optional<size_t> skip) {
        const uint32_t sum = bytes.borrow([&](const stanchion::Span& span) {
          return std::accumulate(span.begin() + std::min(skip.value_or(0), span.size()), span.end(), uint32_t{0});
        });
        napi_value result;
        return napi_create_uint32(env, sum, &result) == napi_ok ? result : nullptr;
      })
      .orThrow();
}

NAPI_MODULE_INIT() {
  napi_value function;
  if (napi_create_function(env, "checksum", NAPI_AUTO_LENGTH, Checksum, nullptr, &function) != napi_ok) return nullptr;
  return stanchion::set(env, exports, "checksum", function).orThrow() ? exports : nullptr;
}
