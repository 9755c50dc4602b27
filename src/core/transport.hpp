#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ringlet/core/ranks.hpp"

namespace ringlet {
inline namespace core {

/// Messages between ranks. The cluster layer implements it with MPI, so no other layer links that.
/// Any thread may call it. Messages with one sender, receiver and tag arrive in order.
class Transport {
 public:
  struct Place {
    std::size_t rank = 0;
    std::size_t count = 1;
    std::size_t local_rank = 0;
    std::size_t local_count = 1;
  };

  /// A message under way. Its bytes must stay until it is done, or the process ends.
  class Transfer {
   public:
    virtual ~Transfer() = default;
    virtual bool is_done() = 0;
    /// Polls, for a wait that should be short.
    void wait();
  };

  /// A rank that exits well sends each of the others an empty message with this tag, so that one
  /// that still waits for it can tell.
  static constexpr int farewell_tag = 99;

  explicit Transport(Place where) : place(where) {}
  virtual ~Transport() = default;

  /// Null for a process that is alone.
  static Transport* of(const Ranks& ranks) { return ranks.transport_.get(); }
  static Ranks ranks_of(std::shared_ptr<Transport> transport);

  virtual std::unique_ptr<Transfer> send(std::size_t to, int tag,
                                         std::span<const std::byte> bytes) = 0;
  /// `bytes` has the size of the message.
  virtual std::unique_ptr<Transfer> receive(std::size_t from, int tag,
                                            std::span<std::byte> bytes) = 0;
  /// The size of the next message, if it has come.
  virtual std::optional<std::size_t> peek(std::size_t from, int tag) = 0;

  /// Every rank calls this, and gets the bytes of each.
  virtual std::vector<std::string> gather(std::string_view own) = 0;

  /// Ends every rank, for a failure that the others may not know of.
  virtual void abort(int status) = 0;

  const Place place;
};

}  // namespace core
}  // namespace ringlet
