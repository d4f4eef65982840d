#ifndef STANCHION_DETAIL_FAILURE_H_
#define STANCHION_DETAIL_FAILURE_H_

#include <string>
#include <utility>

namespace stanchion {

enum class Cause {
  kType,        // A value has the wrong type.
  kRange,       // A number does not fit.
  kException,   // JavaScript threw. The exception was caught, and is not pending.
  kTerminated,  // The engine is unwinding this thread, as for worker.terminate(). Return at once.
};

namespace detail {

// What onFail receives. Nothing reaches JavaScript unless the handler calls raise().
template <class Engine>
class Failure {
 public:
  using Env = typename Engine::Env;
  using Value = typename Engine::Value;

  Failure(Env env, Cause cause, std::string message, Value thrown = Value())
      : env_(env), cause_(cause), message_(std::move(message)), thrown_(thrown) {}

  Cause cause() const { return cause_; }
  const std::string& message() const { return message_; }

  // What JavaScript threw, or else a new TypeError or RangeError.
  Value error() const {
    if (cause_ == Cause::kException) return thrown_;
    if (cause_ == Cause::kTerminated) return Engine::undefined(env_);
    return Engine::makeError(env_, cause_, cause_ == Cause::kRange ? "ERR_OUT_OF_RANGE" : "ERR_INVALID_ARG_TYPE",
                             message_);
  }
  operator Value() const { return error(); }

  void raise() const {
    // Throwing would replace the termination with an exception that JavaScript can catch.
    if (cause_ != Cause::kTerminated) Engine::raise(env_, error());
  }

 private:
  Env env_;
  Cause cause_;
  std::string message_;
  Value thrown_;
};

}  // namespace detail
}  // namespace stanchion

#endif  // STANCHION_DETAIL_FAILURE_H_
