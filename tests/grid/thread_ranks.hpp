#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "core/transport.hpp"

namespace ringlet::testing {

/// Ranks made of threads. One runs at a time, until it has to wait, so they can share a queue and
/// compile each kernel once. As with MPI, bytes are read only when the receiver takes them.
class ThreadRanks {
 public:
  /// Runs `work` on so many ranks. An exception that leaves it fails the test.
  static void run(std::size_t count, const std::function<void(const Ranks&)>& work) {
    ThreadRanks world;
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (std::size_t rank = 0; rank < count; ++rank) {
      threads.emplace_back([&, rank] {
        const std::lock_guard lock(world.turn_);
        const auto transport = std::make_shared<Link>(world, rank, count);
        try {
          work(Transport::ranks_of(transport));
        } catch (const std::exception& error) {
          ADD_FAILURE() << "rank " << rank << " of " << count << ": " << error.what();
        }
        for (std::size_t to = 0; to < count; ++to) transport->send(to, Transport::farewell_tag, {});
      });
    }
  }

  /// The bytes that this thread's rank has sent.
  static inline thread_local std::size_t bytes_sent = 0;

 private:
  struct Message {
    std::span<const std::byte> bytes;
    std::vector<std::byte> copy;  // Of a short one, which MPI too sends at once.
    bool is_sent = false;
  };
  struct Mailbox {
    std::deque<std::shared_ptr<Message>> messages;
    std::deque<std::pair<std::span<std::byte>, std::shared_ptr<bool>>> receivers;
  };

  class Waiter final : public Transport::Transfer {
   public:
    Waiter(ThreadRanks& world, std::function<bool()> test)
        : world_(world), test_(std::move(test)) {}
    bool is_done() override {
      if (!test_()) world_.pass_turn();
      return test_();
    }

   private:
    ThreadRanks& world_;
    std::function<bool()> test_;
  };

  class Link final : public Transport {
   public:
    Link(ThreadRanks& world, std::size_t rank, std::size_t count)
        : Transport({rank, count, rank}), world_(world) {}

    std::unique_ptr<Transfer> send(std::size_t to, int tag,
                                   std::span<const std::byte> bytes) override {
      bytes_sent += bytes.size();
      const auto message = std::make_shared<Message>(Message{bytes});
      if (bytes.size() <= 256) {
        message->copy.assign(bytes.begin(), bytes.end());
        message->bytes = message->copy;
        message->is_sent = true;
      }
      Mailbox& box = world_.boxes_[{place.rank, to, tag}];
      box.messages.push_back(message);
      world_.deliver(box);
      return std::make_unique<Waiter>(world_, [message] { return message->is_sent; });
    }

    std::unique_ptr<Transfer> receive(std::size_t from, int tag,
                                      std::span<std::byte> bytes) override {
      const auto has_come = std::make_shared<bool>(false);
      Mailbox& box = world_.boxes_[{from, place.rank, tag}];
      box.receivers.emplace_back(bytes, has_come);
      world_.deliver(box);
      return std::make_unique<Waiter>(world_, [has_come] { return *has_come; });
    }

    std::optional<std::size_t> peek(std::size_t from, int tag) override {
      const Mailbox& box = world_.boxes_[{from, place.rank, tag}];
      if (box.messages.empty()) world_.pass_turn();
      if (box.messages.empty()) return {};
      return box.messages.front()->bytes.size();
    }

    std::vector<std::string> gather(std::string_view /*own*/) override { std::abort(); }
    void abort(int /*status*/) override { std::abort(); }

   private:
    ThreadRanks& world_;
  };

  void deliver(Mailbox& box) {
    while (!box.messages.empty() && !box.receivers.empty()) {
      Message& message = *box.messages.front();
      const auto& [room, has_come] = box.receivers.front();
      if (room.size() != message.bytes.size()) std::abort();
      std::ranges::copy(message.bytes, room.begin());
      message.is_sent = *has_come = true;
      box.messages.pop_front();
      box.receivers.pop_front();
    }
    news_.notify_all();
  }

  void pass_turn() { news_.wait_for(turn_, std::chrono::milliseconds(1)); }

  std::mutex turn_;
  std::condition_variable_any news_;
  std::map<std::tuple<std::size_t, std::size_t, int>, Mailbox> boxes_;
};

}  // namespace ringlet::testing
