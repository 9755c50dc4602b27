#include "fork_guard.hpp"

#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <string_view>
#include <thread>

#include "ringlet/compute/error.hpp"

namespace ringlet::python {
namespace {

namespace nb = nanobind;

constexpr std::chrono::seconds longest_wait(2);
constexpr std::string_view way_out =
    R"(start processes with multiprocessing.get_context("spawn") or "forkserver")";

std::atomic<int> calls = 0;
std::atomic<bool> opencl_started = false;
std::atomic<bool> locks_lost = false;
std::atomic<bool> opencl_lost = false;

// Another library, such as pyopencl, may have started a driver that Ringlet would share.
bool driver_is_loaded() {
  const auto is_driver = [](dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    constexpr auto drivers = std::to_array<std::string_view>(
        {"/libpocl", "/libnvidia-opencl", "/libamdocl", "/libigdrcl", "/libintelocl",
         "/libRusticlOpenCL", "/libMesaOpenCL"});
    const std::string_view path = library->dlpi_name;
    return static_cast<int>(std::ranges::any_of(
        drivers, [&](std::string_view name) { return path.find(name) != std::string_view::npos; }));
  };
  return ::dl_iterate_phdr(is_driver, nullptr) != 0;
}

// The caller keeps the GIL, so no new call can start.
void wait_for_calls() {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  while (calls > 0 && !locks_lost && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void before_fork() {
  wait_for_calls();
  if (!opencl_started && driver_is_loaded()) opencl_started = true;
}

void in_child() {
  if (calls > 0) locks_lost = true;
  if (opencl_started) opencl_lost = true;
}

}  // namespace

void guard_against_fork() {
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("before") =
                                                          nb::cpp_function(before_fork));
  ::pthread_atfork(nullptr, nullptr, in_child);
  Py_AtExit(wait_for_calls);
}

bool locks_are_lost() {
  return locks_lost;
}

bool opencl_is_lost() {
  return opencl_lost;
}

void start_using_opencl() {
  if (opencl_lost) {
    throw compute::DeviceError(
        "OpenCL cannot be used in a process that was forked after its driver had started; use "
        "device=\"cpu\", or " +
        std::string(way_out));
  }
  opencl_started = true;
}

NativeCall::NativeCall() {
  if (locks_lost) {
    throw Error("this process was forked while Ringlet was at work in its parent; " +
                std::string(way_out));
  }
  ++calls;
  thread_ = PyEval_SaveThread();
}

NativeCall::~NativeCall() {
  --calls;
  take_gil();
}

// At exit, Python unwinds a daemon thread from here, which would abort the process. Like Python
// 3.14, this parks the thread instead.
void NativeCall::take_gil() {
  struct Parking {
    bool unwinding = true;
    ~Parking() {
      while (unwinding) ::pause();
    }
  } parking;
  PyEval_RestoreThread(thread_);
  parking.unwinding = false;
}

}  // namespace ringlet::python
