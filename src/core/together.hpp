#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ringlet/core/error.hpp"
#include "ringlet/core/ranks.hpp"

namespace ringlet {
inline namespace core {

/// Thrown on the other ranks for a failure that the first rank throws too, so that only one of them
/// need report it.
class SharedFailure : public Error {
 public:
  using Error::Error;
};

/// Every rank calls this, and gets what `step` has returned on each. If it throws on any rank, the
/// first throws the lowest rank's error and the others a SharedFailure.
std::vector<std::string> together(const Ranks& ranks, const std::function<std::string()>& step);

/// An exception as text for another rank: a capital letter for its type, and its message with this
/// rank's name. throw_packed() makes it a FileError, an ArgumentError or an Error.
std::string pack_failure(const Ranks& ranks, const std::exception_ptr& failure);
[[noreturn]] void throw_packed(std::string_view failure);

/// "rank 3 on node17".
std::string describe_rank(const Ranks& ranks);

}  // namespace core
}  // namespace ringlet
