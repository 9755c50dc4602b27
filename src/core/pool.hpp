#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace ringlet {
inline namespace core {

/// Lends scratch objects to tasks, so that there are only as many as ever ran at once.
template <class T>
class Pool {
 public:
  /// Calls `task(T&)` with an idle object, or a new `T(arguments...)`. If the task throws, its
  /// object is dropped, so that no half-finished state is lent again.
  template <class Task, class... Arguments>
  void with(Task&& task, const Arguments&... arguments) {
    std::unique_ptr<T> object;
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
      object = std::move(idle_.back());
      idle_.pop_back();
    }
    if (!object) object = std::make_unique<T>(arguments...);
    task(*object);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(object));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace core
}  // namespace ringlet
