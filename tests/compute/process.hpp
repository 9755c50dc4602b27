#pragma once

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>

#include "support/devices.hpp"

namespace ringlet::testing {

/// Whether this process was started by start_child().
inline bool is_child() {
  return std::getenv("RINGLET_TEST_CHILD") != nullptr;
}

/// Runs the current test again in a new process, with the present environment.
inline pid_t start_child(const std::string& message = "") {
  const ScopedVariable marker("RINGLET_TEST_CHILD", message);
  const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
  std::string program = "/proc/self/exe";
  std::string brief = "--gtest_brief=1";
  std::string filter =
      std::string("--gtest_filter=") + test->test_suite_name() + "." + test->name();
  const std::array<char*, 4> arguments{program.data(), brief.data(), filter.data(), nullptr};
  pid_t child = -1;
  EXPECT_EQ(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ), 0);
  return child;
}

inline bool succeeds(pid_t child) {
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace ringlet::testing
