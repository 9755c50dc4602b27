#include "ringlet/algo/gather.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstdint>

#include "algo/checks.hpp"
#include "algo/sums/summation.hpp"
#include "algo/toolbox.hpp"
#include "core/visit.hpp"
#include "ringlet/algo/sort.hpp"

namespace ringlet::algo {
namespace {

using detail::bits_of;
using detail::Checks;

void check_arrays(const Checks& checks, const AnyArray& source, const AnyArray& indices,
                  const AnyArray& target) {
  checks.reachable({"source", source});
  checks.reachable({"indices", indices});
  checks.reachable({"target", target});
  checks.integers({"indices", indices});
  checks.type({"target", target}, source.type());
  checks.apart({"source", source}, {"target", target});
  checks.apart({"indices", indices}, {"target", target});
}

void check_range(const Checks& checks, const compute::Queue& queue, const AnyArray& indices,
                 std::uint64_t size) {
  const ReduceCode code{
      .arguments = fmt::format("const {}* indices, ulong size", indices.type().name()),
      .input = "(ulong)indices[i] < size ? LONG_MAX : i",
      .op = Operator::min(),
      .name = "check indices"};
  std::size_t place = 0;
  static_assert(sizeof(place) == sizeof(cl_long));
  detail::reduction(queue, Type{DType::int64}, code)
      ->evaluate(queue, {}, detail::list(indices, size), &place);
  if (place >= indices.size()) return;
  const std::string index = visit_dtype(indices.type().dtype, [&]<class T>() {
    return std::to_string(download(queue, Array<T>(indices.slice(place, place + 1))).front());
  });
  checks.refuse(fmt::format("indices[{}] is {}, outside an array of {}", place, index, size));
}

/// Runs `move` on the elements' bits. It sees the index as `place`, and only one below `size`.
void move_elements(const compute::Queue& queue, const char* name, std::string_view move,
                   const AnyArray& source, const AnyArray& indices, const AnyArray& target,
                   std::uint64_t size) {
  const Type bits = bits_of(source.type());
  const KernelCode code{
      .arguments = fmt::format("const {0}* source, const {1}* indices, {0}* target, ulong size",
                               bits.name(), indices.type().name()),
      .body = fmt::format("const ulong place = indices[i];\nif (place < size) {}", move),
      .name = name};
  detail::elementwise(queue, code)(queue, Count{indices.size()}, source.reinterpret(bits), indices,
                                   target.reinterpret(bits), size);
}

}  // namespace

void gather(const compute::Queue& queue, const AnyArray& source, const AnyArray& indices,
            const AnyArray& target, const IndexOptions& options) {
  const Checks checks("gather", queue);
  check_arrays(checks, source, indices, target);
  checks.same_size({"indices", indices}, {"target", target});
  if (!options.trusted) check_range(checks, queue, indices, source.size());
  move_elements(queue, "gather", "target[i] = source[place];", source, indices, target,
                source.size());
}

void scatter(const compute::Queue& queue, const AnyArray& source, const AnyArray& indices,
             const AnyArray& target, const IndexOptions& options) {
  const Checks checks("scatter", queue);
  check_arrays(checks, source, indices, target);
  checks.same_size({"indices", indices}, {"source", source});
  if (options.trusted) {
    return move_elements(queue, "scatter", "target[place] = source[i];", source, indices, target,
                         target.size());
  }
  check_range(checks, queue, indices, target.size());
  // Equal indices would race. After a stable sort they are neighbours, and the last is the winner.
  const AnyArray places(queue.context(), indices.type(), indices.size());
  const AnyArray values(queue.context(), source.type(), source.size());
  copy(queue, indices, places);
  copy(queue, source, values);
  const std::size_t key_bits =
      std::min<std::size_t>(std::bit_width(target.size()), 8 * indices.type().size());
  sort_by_key(queue, places, values, {.key_bits = key_bits});
  move_elements(queue, "scatter",
                "if (i + 1 == n || indices[i + 1] != indices[i]) target[place] = source[i];",
                values, places, target, target.size());
}

}  // namespace ringlet::algo
