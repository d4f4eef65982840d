#ifndef STANCHION_DETAIL_BYTES_H_
#define STANCHION_DETAIL_BYTES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "cast.h"

namespace stanchion {

// Memory on loan for the length of one borrow(). It cannot be copied out of the lambda.
class Span {
 public:
  Span(void* data, size_t size) : data_(static_cast<uint8_t*>(data)), size_(data ? size : 0) {}
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

  uint8_t* data() const { return data_; }
  size_t size() const { return size_; }
  uint8_t* begin() const { return data_; }
  uint8_t* end() const { return data_ + size_; }
  bool holds(size_t offset, size_t count) const { return offset <= size_ && count <= size_ - offset; }

 private:
  uint8_t* data_;
  size_t size_;
};

namespace detail {

// A Buffer, typed array, DataView or ArrayBuffer. It keeps the handle and never the address, so each use sees the
// memory as it is now: after JavaScript shrinks or detaches it, the view is shorter or empty.
template <class Engine>
class Bytes {
 public:
  size_t size() const { return now().size(); }

  // Both copy nothing and return false unless the whole range lies inside the view.
  [[nodiscard]] bool read(size_t offset, void* target, size_t count) const {
    const Span span = now();
    if (!span.holds(offset, count)) return false;
    if (count > 0) std::memmove(target, span.data() + offset, count);
    return true;
  }
  [[nodiscard]] bool write(size_t offset, const void* source, size_t count) const {
    const Span span = now();
    if (!span.holds(offset, count)) return false;
    if (count > 0) std::memmove(span.data() + offset, source, count);
    return true;
  }

  // The way to hand the contents to another thread.
  std::vector<uint8_t> copy() const {
    const Span span = now();
    return std::vector<uint8_t>(span.begin(), span.end());
  }

  // Calls use(const Span&) with JavaScript shut out: until it returns, a call that would run any fails.
  template <class F>
  auto borrow(F use) const {
    const Span span = now();
    const typename Engine::NoJavaScript shut_out(env_);
    return use(span);
  }

  typename Engine::Value value() const { return value_; }

 private:
  friend struct Cast<Engine, Bytes>;
  Span now() const { return Engine::memoryOf(env_, value_); }

  typename Engine::Env env_{};
  typename Engine::Value value_{};
};

template <class Engine>
struct Cast<Engine, Bytes<Engine>> : CastTraits<Coercion::kNone> {
  static bool read(typename Engine::Env env, typename Engine::Value value, Bytes<Engine>& out) {
    out.env_ = env;
    out.value_ = value;
    return Engine::hasMemory(env, value);
  }
  static std::string expected() { return "a Buffer, typed array, DataView or ArrayBuffer"; }
};

}  // namespace detail
}  // namespace stanchion

#endif  // STANCHION_DETAIL_BYTES_H_
