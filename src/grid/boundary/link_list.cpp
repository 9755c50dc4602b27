#include "grid/boundary/link_list.hpp"

#include <algorithm>

#include "algo/sums/summation.hpp"
#include "ringlet/algo/sort.hpp"

namespace ringlet::grid::detail {
namespace {

constexpr std::string_view links_source =
#include "links.cl.inc"
    ;

constexpr std::string_view finder_arguments =
    "const uchar* flags, long first, int4 size, int4 ghosts, int4 wraps, long4 strides, "
    "const int4* directions, int direction_count";

}  // namespace

LinkList::LinkList(FieldState& flags, const std::vector<Offset>& directions) {
  const Grid& grid = *flags.grid;
  const Format& format = flags.format;
  cl_int4 size{{1, 1, 1}};
  cl_int4 ghosts{};
  cl_int4 wraps{};
  cl_long4 strides{{1, 1, 1}};
  cl_long first = format.origin;
  std::vector<cl_int4> steps(directions.size());
  for (std::size_t axis = 0; axis < grid.axes; ++axis) {
    size.s[axis] = static_cast<int>(grid.size[axis]);
    ghosts.s[axis] = static_cast<int>(format.ghosts);
    wraps.s[axis] = grid.periodic[axis] ? 1 : 0;
    strides.s[axis] = format.strides[axis];
    first -= format.ghosts * format.strides[axis];
    for (std::size_t k = 0; k < steps.size(); ++k) steps[k].s[axis] = directions[k][axis];
  }
  const compute::Queue& queue = grid.queue;
  const algo::Array<cl_int4> table = algo::upload(queue, steps);
  const auto step_count = static_cast<cl_int>(steps.size());
  const algo::Count elements{format.elements - static_cast<std::size_t>(first)};
  std::vector<algo::Argument> arguments{flags.to_read(), first,   size,  ghosts,
                                        wraps,           strides, table, step_count};

  const algo::Type places{DType::uint64};
  const algo::ReduceCode count{.arguments = std::string(finder_arguments),
                               .input = "popcount(links_into(FINDER))",
                               .preamble = std::string(links_source),
                               .name = "count links"};
  cl_ulong links = 0;
  algo::detail::reduction(queue, places, count)->evaluate(queue, elements, arguments, &links);
  if (links == 0) return;

  entries_ = {queue.context(), links};
  const algo::Array<cl_ushort> labels(queue.context(), links);
  arguments.insert(arguments.end(), {entries_, labels});
  const algo::ScanCode list{
      .arguments = count.arguments + ", int4* entries, ushort* labels",
      .input = count.input,
      .output = "if (value) list_links(FINDER, entries + exclusive, labels + exclusive);",
      .preamble = count.preamble,
      .name = "list links"};
  algo::detail::scanning(queue, places, list)->scan(queue, elements, arguments);
  algo::sort_by_key(queue, labels, entries_);

  const std::vector<cl_ushort> sorted = algo::download(queue, labels);
  for (auto at = sorted.begin(); at != sorted.end(); at = std::upper_bound(at, sorted.end(), *at)) {
    starts_[*at] = static_cast<std::size_t>(at - sorted.begin());
  }
}

std::pair<std::size_t, std::size_t> LinkList::range_of(int flag) const {
  const auto start = [&](int of) {
    const auto found = starts_.lower_bound(of * labels_per_flag);
    return found == starts_.end() ? entries_.size() : found->second;
  };
  return {start(flag), start(flag + 1)};
}

}  // namespace ringlet::grid::detail
