#pragma once

#include "grid/kernel/block_work.hpp"

namespace ringlet::grid::detail {

/// What a Kernel is: a rule that has been checked, and compiled for a box, a list or both.
class Update {
 public:
  Update(std::shared_ptr<Data> data, const Rule& rule, const KernelOptions& options);

  /// Bindings of other names are ignored. A watch calls what is written by `alias`, if there is
  /// one.
  void run(const Bindings& bindings, const std::string& alias = {});

  const Interface& interface() const { return interface_; }
  Data& data() const { return *data_; }
  const std::string& source() const { return source_; }

 private:
  void over_box(const Rule& rule, const Box& box);
  void over_cells(const Rule& rule, const std::vector<int>& coordinates);
  void over_outer_links(const Rule& rule);
  void over_entries(const Cases<Rule>& rules, const std::vector<cl_int4>& entries);

  std::shared_ptr<Data> data_;
  std::string name_;
  Interface interface_;
  std::optional<Sweep> sweep_;
  std::optional<ListUpdate> list_;
  Entries entries_;
  std::optional<BlockWork> block_;  // Over ranks, it has the entries.
  std::string source_;
  std::size_t calls_ = 0;
};

}  // namespace ringlet::grid::detail
