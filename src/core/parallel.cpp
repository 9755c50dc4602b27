#include "core/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

namespace ringlet {
inline namespace core {

std::size_t thread_count() {
  return static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count <= 1) {
    if (count == 1) task(0);
    return;
  }
  // Indices are handed out in order, so every task below a failed one still runs and the error
  // reported does not depend on timing.
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t failed_index = count;
  std::exception_ptr failure;
  const auto work = [&](std::size_t /*worker*/) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  };
  // Isolation keeps a waiting caller from picking up an outer task that wants a lock it holds.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(std::size_t{0}, std::min(count, thread_count()), work,
                      tbb::simple_partitioner());
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace core
}  // namespace ringlet
