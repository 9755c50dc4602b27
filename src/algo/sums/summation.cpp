#include "algo/sums/summation.hpp"

#include "algo/toolbox.hpp"
#include "compute/signature.hpp"

namespace ringlet::algo::detail {

Summation::Summation(const compute::Context& context, const SumType& type, const ReduceCode& code)
    : Summation(context, build_reduction(context, type, code)) {}

Summation::Summation(const compute::Context& context, const SumType& type, const ScanCode& code)
    : Summation(context, build_scan(context, type, code)) {}

Summation::Summation(const compute::Context& context, const SumProgram& built)
    : tuning_(built.tuning),
      needs_total_(built.source.mentions("total")),
      sum_chunks_(built.source, built.program, "rl_sum_chunks", built.scans ? "chunks" : ""),
      sum_totals_(compute::detail::kernel_called(built.program, "rl_sum_totals",
                                                 built.source.name() + ": totals")),
      totals_(context, (tuning_.most_chunks + 1) * built.item_size),
      result_(context, built.sum_size) {
  sum_chunks_.refuse_local_memory();
  if (built.scans) scan_chunks_.emplace(built.source, built.program, "rl_scan_chunks");
}

compute::Launch Summation::groups(std::size_t count) const {
  return {.global = count * tuning_.group_size, .group = tuning_.group_size, .event = false};
}

void Summation::enqueue_reduction(const compute::Queue& queue, std::span<const Argument> arguments,
                                  std::size_t size, const compute::Buffer<std::byte>& result,
                                  std::size_t offset) const {
  const Chunks chunks = split(size, tuning_);
  const Extent extent{size, chunks.size};
  if (chunks.count == 1) {
    sum_chunks_.enqueue(queue, groups(1), arguments, extent, {result, offset});
    return;
  }
  sum_chunks_.enqueue(queue, groups(chunks.count), arguments, extent, {totals_, cl_ulong{0}});
  sum_totals_(queue, groups(1), totals_, static_cast<cl_uint>(chunks.count), result, offset);
}

void Summation::reduce(const compute::Queue& queue, std::optional<Count> count,
                       std::span<const Argument> arguments, const AnyArray& result) const {
  const std::size_t size = sum_chunks_.count(queue, count, arguments);
  const std::lock_guard lock(mutex_);
  enqueue_reduction(queue, arguments, size, result.buffer(), result.offset());
}

void Summation::evaluate(const compute::Queue& queue, std::optional<Count> count,
                         std::span<const Argument> arguments, void* result) const {
  const std::size_t size = sum_chunks_.count(queue, count, arguments);
  std::unique_lock lock(mutex_);
  enqueue_reduction(queue, arguments, size, result_, 0);
  const compute::Event read =
      queue.read_async(result_, {static_cast<std::byte*>(result), result_.size()});
  lock.unlock();
  read.wait();
}

void Summation::scan(const compute::Queue& queue, std::optional<Count> count,
                     std::span<const Argument> arguments, const AnyArray* last) const {
  const std::size_t size = sum_chunks_.count(queue, count, arguments);
  const Chunks chunks = split(size, tuning_);
  const Extent extent{size, chunks.size};

  // How many work-groups scan, and how many chunks must be summed before they can.
  std::size_t workers = chunks.count;
  std::size_t summed = size <= tuning_.tile() ? 0 : chunks.count;
  if (!tuning_.in_groups) {
    const std::size_t each = divide_up(chunks.count, queue.device().compute_units);
    workers = divide_up(chunks.count, each);
    // The kernel finds the share again from the number of workers.
    summed = needs_total_ ? chunks.count : (workers - 1) * divide_up(chunks.count, workers);
  }

  const std::lock_guard lock(mutex_);
  if (summed > 0) {
    sum_chunks_.enqueue(queue, groups(summed), arguments, extent, {totals_, cl_ulong{0}});
    sum_totals_(queue, groups(1), totals_, static_cast<cl_uint>(summed), totals_, summed);
  }
  scan_chunks_->enqueue(
      queue, groups(workers), arguments, extent,
      {totals_, static_cast<cl_uint>(summed), last != nullptr ? last->buffer() : result_,
       last != nullptr ? last->offset() : 0});
}

std::shared_ptr<const Summation> reduction(const compute::Queue& queue, const SumType& type,
                                           const ReduceCode& code) {
  return tool(queue,
              key_of({"reduce", type.name, code.name, code.arguments, code.input, code.op.combine,
                      code.op.neutral, code.op.commutative ? "any order" : "", code.preamble}),
              [&] { return std::make_shared<Summation>(queue.context(), type, code); });
}

std::shared_ptr<const Summation> scanning(const compute::Queue& queue, const SumType& type,
                                          const ScanCode& code) {
  return tool(queue,
              key_of({"scan", type.name, code.name, code.arguments, code.input, code.output,
                      code.starts, code.op.combine, code.op.neutral,
                      code.op.commutative ? "any order" : "", code.preamble}),
              [&] { return std::make_shared<Summation>(queue.context(), type, code); });
}

}  // namespace ringlet::algo::detail
