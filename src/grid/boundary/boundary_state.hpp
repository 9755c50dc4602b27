#pragma once

#include "grid/boundary/link_list.hpp"
#include "grid/boundary/scatter.hpp"

namespace ringlet::grid::detail {

/// What the copies of a BoundaryHandling share. Links, kernels and link data are made when they are
/// next needed.
class BoundaryState {
 public:
  BoundaryState(const DataHandling& handling, const Field& of, std::vector<Offset> given);

  /// Registers a new condition, and checks its rules.
  int add(const Condition& condition);

  /// Throws ArgumentError if the condition has never been set.
  int flag_of(const Condition& condition) const;

  /// Bindings of other names are ignored.
  void apply(const Bindings& bindings);

  const std::set<std::string>& parameters() const { return parameters_; }
  void refresh_data() { has_data_ = false; }

  const LinkList& link_list();
  Links links_of(int flag);

  const DataHandling data;
  const Field field;
  const std::vector<Offset> directions;
  const Field flags;
  const std::string name;

 private:
  struct Registered {
    Condition condition;
    std::vector<Rule> rules;  ///< For each direction.
    std::size_t columns;      ///< Of link data that they read.
  };
  struct Compiled {
    ListEvaluation evaluation;
    Scatter scatter;
  };

  Links described(const std::vector<cl_int4>& entries) const;
  std::optional<Compiled> compile();
  algo::AnyArray gather_data(const Interface& interface);

  std::vector<Registered> conditions_;
  std::set<std::string> parameters_;
  LinkList links_;
  std::optional<std::size_t> links_version_;
  std::optional<Compiled> compiled_;
  bool is_compiled_ = false;
  algo::AnyArray link_data_;
  bool has_data_ = false;
};

}  // namespace ringlet::grid::detail
