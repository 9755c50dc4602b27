#include "grid/blocks/messages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <thread>

#include "core/text.hpp"
#include "core/transport.hpp"
#include "ringlet/compute/error.hpp"

namespace ringlet::grid::detail {
namespace {

constexpr int grid_tag = 100;
constexpr std::size_t longest_message = std::size_t{1} << 30U;
constexpr std::string_view same_calls = "all ranks must make the same calls, in the same order";

/// Two ranks swap these before their parcels.
struct Greeting {
  std::size_t hash = 0;  // Of the whole text.
  std::size_t sends = 0;
  std::size_t expects = 0;
  std::array<char, 168> text{};
};

// An error may leave greetings under way, so they outlive the call.
thread_local std::deque<Greeting> greetings;

// The exception that is under way is one that the other ranks need not be told of.
thread_local bool is_settled = false;

[[noreturn]] void part_ways(const std::string& cause) {
  is_settled = true;
  throw Error(fmt::format("{}; {}", cause, same_calls));
}

Greeting await_greeting(Transport& transport, std::size_t from, std::string_view what) {
  using namespace std::chrono_literals;
  const auto patience = std::chrono::steady_clock::now() + 2ms;
  while (!transport.peek(from, grid_tag)) {
    if (transport.peek(from, Transport::farewell_tag) && !transport.peek(from, grid_tag)) {
      part_ways(fmt::format("rank {} has ended while rank {} waits for it in {}", from,
                            transport.place.rank, what));
    }
    // The rank that is late may need this core.
    std::chrono::steady_clock::now() < patience ? std::this_thread::yield()
                                                : std::this_thread::sleep_for(50us);
  }
  Greeting greeting;
  transport.receive(from, grid_tag, std::as_writable_bytes(std::span(&greeting, 1)))->wait();
  return greeting;
}

void greet(Transport& transport, std::string_view what, const std::vector<Parcel>& parcels) {
  const std::size_t hash = std::hash<std::string_view>()(what);
  std::vector<std::unique_ptr<Transport::Transfer>> sent;
  for (const auto& [rank, out, in] : parcels) {
    Greeting& own = greetings.emplace_back(Greeting{hash, out.size(), in.size()});
    what.copy(own.text.data(), own.text.size() - 1);
    sent.push_back(transport.send(rank, grid_tag, std::as_bytes(std::span(&own, 1))));
  }
  for (const auto& [rank, out, in] : parcels) {
    const Greeting other = await_greeting(transport, rank, what);
    if (other.hash == hash && other.sends == in.size() && other.expects == out.size()) continue;
    const std::string its = other.hash == hash ? "another of that kind" : other.text.data();
    part_ways(fmt::format("rank {} is in {}, but rank {} is in {}", transport.place.rank, what,
                          rank, printable(its)));
  }
  for (const auto& transfer : sent) transfer->wait();
  greetings.resize(greetings.size() - parcels.size());
}

/// A letter for the exception's type, a file's path up to a zero, and the message.
std::string current_failure() {
  try {
    throw;
  } catch (const FileError& error) {
    return 'f' + error.path() + '\0' + std::string(error.what()).substr(error.path().size() + 2);
  } catch (const ArgumentError& error) {
    return fmt::format("a{}", error.what());
  } catch (const compute::AllocationError& error) {
    return fmt::format("m{}", error.what());
  } catch (const compute::DeviceError& error) {
    return fmt::format("d{}", error.what());
  } catch (const std::exception& error) {
    return fmt::format("e{}", error.what());
  } catch (...) {
    return "ean unknown exception";
  }
}

[[noreturn]] void throw_failure(const std::string& failure, std::size_t rank) {
  const std::string text = fmt::format("{} (on rank {})", failure.substr(1), rank);
  const std::size_t zero = text.find('\0');
  switch (failure[0]) {
    case 'f':
      throw FileError(text.substr(0, zero), text.substr(zero + 1));
    case 'a':
      throw ArgumentError(text);
    case 'm':
      throw compute::AllocationError(text);
    case 'd':
      throw compute::DeviceError(text);
    default:
      throw Error(text);
  }
}

}  // namespace

void trade(const Ranks& ranks, std::string_view what, const std::vector<Parcel>& parcels) {
  if (parcels.empty()) return;
  Transport& transport = *Transport::of(ranks);
  greet(transport, what, parcels);
  std::vector<std::unique_ptr<Transport::Transfer>> transfers;
  const auto in_parts = [&](auto bytes, const auto& start) {
    for (std::size_t at = 0; at < bytes.size(); at += longest_message) {
      transfers.push_back(start(bytes.subspan(at, std::min(longest_message, bytes.size() - at))));
    }
  };
  for (const Parcel& parcel : parcels) {
    in_parts(parcel.in, [&](auto part) { return transport.receive(parcel.rank, grid_tag, part); });
    in_parts(parcel.out, [&](auto part) { return transport.send(parcel.rank, grid_tag, part); });
  }
  for (const auto& transfer : transfers) transfer->wait();
}

void agree(const Ranks& ranks, std::string_view what) {
  const auto failures = share(ranks, what, std::vector<char>());
  for (std::size_t rank = 0; rank < failures.size(); ++rank) {
    if (failures[rank].empty()) continue;
    is_settled = true;
    throw_failure({failures[rank].begin(), failures[rank].end()}, rank);
  }
}

void in_step(const Ranks& ranks, std::string_view what, const std::function<void()>& work) {
  is_settled = false;
  try {
    work();
  } catch (...) {
    if (ranks.count() > 1 && !is_settled) {
      const std::string failure = current_failure();
      share(ranks, what, std::vector(failure.begin(), failure.end()));
      is_settled = true;
    }
    throw;
  }
  agree(ranks, what);
}

}  // namespace ringlet::grid::detail
