// Lets a thread see V8's "v8.execute" trace scopes open and close, while `trace_events` keeps working.
#pragma once

#include <libplatform/v8-tracing.h>

namespace stanchion::interrupt {

class ScopeObserver {
 public:
  virtual bool IsObserving() const = 0;
  // Gives the event for V8 to fill in. It gets its name only after this returns.
  virtual v8::platform::tracing::TraceObject* ScopeOpened() = 0;
  virtual void ScopeClosed() = 0;

 protected:
  ~ScopeObserver() = default;
};

namespace trace_tap {

bool IsAvailable();

// Sets the calling thread's observer.
void Observe(ScopeObserver* observer);

// The scopes are traced, in every thread, while Open has been called more often than Close.
void Open();
void Close();

}  // namespace trace_tap
}  // namespace stanchion::interrupt
