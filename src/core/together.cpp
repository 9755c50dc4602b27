#include "core/together.hpp"

#include <fmt/core.h>

#include "core/launcher.hpp"
#include "core/transport.hpp"

namespace ringlet {
inline namespace core {
namespace {

// The first letter of what a rank sends.
constexpr char succeeded = '+';
constexpr char wrong_call = 'A';
constexpr char file_failure = 'F';  // Then come the path and a zero.
constexpr char other_failure = 'E';

}  // namespace

std::vector<std::string> together(const Ranks& ranks, const std::function<std::string()>& step) {
  Transport* transport = Transport::of(ranks);
  if (transport == nullptr) return {step()};
  std::string own;
  std::exception_ptr failure;
  try {
    own = succeeded + step();
  } catch (const std::exception&) {
    failure = std::current_exception();
    own = pack_failure(ranks, failure);
  }
  std::vector<std::string> results = transport->gather(own);
  for (std::string& result : results) {
    if (result.front() == succeeded) {
      result.erase(0, 1);
    } else if (ranks.rank() > 0) {
      try {
        throw_packed(result);
      } catch (const Error& error) {
        throw SharedFailure(error.what());
      }
    } else if (failure) {
      std::rethrow_exception(failure);
    } else {
      throw_packed(result);
    }
  }
  return results;
}

std::string pack_failure(const Ranks& ranks, const std::exception_ptr& failure) {
  const auto pack = [&](char kind, std::string_view cause) {
    return fmt::format("{}{} ({})", kind, cause, describe_rank(ranks));
  };
  try {
    std::rethrow_exception(failure);
  } catch (const FileError& error) {
    return pack(file_failure, error.path() + '\0' + error.cause());
  } catch (const ArgumentError& error) {
    return pack(wrong_call, error.what());
  } catch (const std::bad_alloc&) {
    return pack(other_failure, "out of memory");
  } catch (const std::exception& error) {
    return pack(other_failure, error.what());
  } catch (...) {
    return pack(other_failure, "an unknown exception");
  }
}

void throw_packed(std::string_view failure) {
  const std::string message(failure.substr(1));
  if (failure.front() == file_failure) {
    const std::size_t zero = message.find('\0');
    throw FileError(message.substr(0, zero), message.substr(zero + 1));
  }
  if (failure.front() == wrong_call) throw ArgumentError(message);
  throw Error(message);
}

std::string describe_rank(const Ranks& ranks) {
  return fmt::format("rank {} on {}", ranks.rank(), host_name());
}

}  // namespace core
}  // namespace ringlet
