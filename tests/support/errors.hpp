#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string_view>

namespace ringlet::testing {

/// Succeeds if `action` throws an `Exception` whose message holds all of `parts`:
/// `EXPECT_TRUE(throws<FileError>([&] { open(path); }, {"a.edf", "truncated"}))`.
template <class Exception, class Action>
::testing::AssertionResult throws(Action&& action, std::initializer_list<std::string_view> parts) {
  try {
    action();
  } catch (const Exception& error) {
    for (const std::string_view part : parts) {
      if (std::string_view(error.what()).find(part) == std::string_view::npos) {
        return ::testing::AssertionFailure() << '"' << error.what() << "\" lacks \"" << part << '"';
      }
    }
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace ringlet::testing
