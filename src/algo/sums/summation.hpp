#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "algo/source/user_kernel.hpp"
#include "algo/sums/look_back.hpp"
#include "algo/sums/sum_source.hpp"

namespace ringlet::algo::detail {

/// The kernels and scratch of one reduction or scan, for any length. Calls must share one queue.
class Summation {
 public:
  Summation(const compute::Context& context, const SumType& type, const ReduceCode& code);
  Summation(const compute::Context& context, const SumType& type, const ScanCode& code);

  const UserKernel& kernel() const { return first_; }

  /// Reduces into `result`, an array of one Sum.
  void reduce(const compute::Queue& queue, std::optional<Count> count,
              std::span<const Argument> arguments, const AnyArray& result) const;

  /// Reduces, and waits for the Sum.
  void evaluate(const compute::Queue& queue, std::optional<Count> count,
                std::span<const Argument> arguments, void* result) const;

  /// After this, a scan of up to so many elements allocates nothing.
  void reserve(const compute::Queue& queue, std::size_t elements) const;

  /// Scans, and leaves the last inclusive sum in `last`, if given.
  void scan(const compute::Queue& queue, std::optional<Count> count,
            std::span<const Argument> arguments, const AnyArray* last = nullptr) const;

 private:
  Summation(const compute::Context& context, const SumProgram& built);

  compute::Launch groups(std::size_t count) const;
  void enqueue_reduction(const compute::Queue& queue, std::span<const Argument> arguments,
                         std::size_t size, const compute::Buffer<std::byte>& result,
                         std::size_t offset) const;
  void scan_in_one_pass(const compute::Queue& queue, std::span<const Argument> arguments,
                        std::size_t size, const compute::Buffer<std::byte>& last,
                        std::size_t offset) const;
  void scan_in_two_passes(const compute::Queue& queue, std::span<const Argument> arguments,
                          std::size_t size, const compute::Buffer<std::byte>& last,
                          std::size_t offset) const;

  Tuning tuning_;
  bool needs_total_;
  UserKernel first_;  // rl_sum_chunks, or with a board rl_scan_tiles, which is then the only one.
  std::optional<compute::Kernel> sum_totals_;
  std::optional<UserKernel> scan_chunks_;
  mutable std::optional<Board> board_;
  compute::Buffer<std::byte> totals_;
  compute::Buffer<std::byte> result_;
  mutable std::mutex mutex_;  // Keeps one call's kernels together in the queue.
};

/// The queue's own Summation for this code, which must have no build options.
std::shared_ptr<const Summation> reduction(const compute::Queue& queue, const SumType& type,
                                           const ReduceCode& code);
std::shared_ptr<const Summation> scanning(const compute::Queue& queue, const SumType& type,
                                          const ScanCode& code);

}  // namespace ringlet::algo::detail
