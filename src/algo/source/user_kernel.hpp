#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "algo/source/user_source.hpp"
#include "ringlet/algo/argument.hpp"

namespace ringlet::algo::detail {

/// A kernel's rl_size and rl_chunk_size.
struct Extent {
  std::size_t size = 0;
  std::size_t chunk_size = 0;
};

/// A kernel that starts with RL_PARAMETERS, and the checks of a call in the caller's terms.
class UserKernel {
 public:
  /// A parameter as the compiler has understood it.
  struct Expected {
    std::string name;
    compute::detail::ArgumentKind kind;
    compute::detail::ElementType type;
    std::size_t lanes;
  };

  /// `step` tells the kernels of one algorithm apart in the profiler.
  UserKernel(const UserSource& source, const compute::Program& program, std::string_view function,
             std::string_view step = {});

  /// Throws ArgumentError unless the arguments fit the parameters and the queue.
  void check(const compute::Queue& queue, std::span<const Argument> arguments) const;

  /// Checks, and gives the number of elements to run over.
  std::size_t count(const compute::Queue& queue, std::optional<Count> wanted,
                    std::span<const Argument> arguments) const;

  /// For checked arguments of a launch that the caller chooses, and may have rounded up.
  void check_work_items(std::span<const Argument> arguments, std::size_t work_items) const;

  /// Runs on checked arguments. `more` follow RL_PARAMETERS.
  compute::Event enqueue(const compute::Queue& queue, const compute::Launch& launch,
                         std::span<const Argument> arguments, Extent extent,
                         std::initializer_list<compute::Argument> more = {}) const;

  const std::string& name() const { return name_; }
  const std::vector<Expected>& parameters() const { return parameters_; }
  const std::string& source() const { return program_.source(); }
  std::size_t max_work_group() const { return kernel_.max_work_group(); }

  [[noreturn]] void refuse(std::string_view cause) const;
  [[noreturn]] void refuse_argument(std::size_t place, std::string_view cause) const;
  void refuse_local_memory() const;
  void check_count(std::size_t arguments) const;

  /// An argument whose type is known only at run time. `value` must outlive it.
  static Argument value(const void* value, const compute::detail::ElementType& type);
  static Argument local(std::size_t size, const compute::detail::ElementType& type);

  /// An array of bytes, which then suits a pointer of any type.
  static Argument bytes(const AnyArray& array);

 private:
  std::size_t size_of(std::span<const Argument> arguments, std::size_t place) const;
  void check_reach(std::span<const Argument> arguments, std::size_t count) const;
  void check_overlap(std::span<const Argument> arguments, std::size_t count) const;

  std::string name_;
  compute::Program program_;
  compute::Kernel kernel_;
  std::vector<Expected> parameters_;
  Indexing indexing_;
  std::vector<std::size_t> counted_;  // The arrays whose length is the count.
};

compute::detail::ElementType element_type(Type type);

/// "an array of float", "a uint4".
std::string describe(compute::detail::ArgumentKind kind, const compute::detail::ElementType& type);

}  // namespace ringlet::algo::detail
