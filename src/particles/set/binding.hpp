#pragma once

#include <memory>
#include <string>
#include <vector>

#include "particles/set/set_state.hpp"
#include "ringlet/algo/kernel.hpp"

namespace ringlet::particles::detail {

/// The alarm tells so many steps apart, so it must be read at each multiple of this.
constexpr std::int64_t watched_steps = 256;

inline Parameters with(Parameters parameters, Parameters more) {
  parameters.merge(more);
  return parameters;
}

/// Connects a KernelCode to the attributes that it uses and to its parameters.
class Binding {
 public:
  /// The arguments of one launch, with all that they refer to.
  struct Call {
    std::vector<std::byte> record;
    std::vector<algo::AnyArray> arrays;
    std::vector<algo::Argument> arguments;
  };

  Binding(ParticleSet particles, std::shared_ptr<Cells> cells, const KernelCode& code);

  /// The same code, for the kernels and reductions of `algo`.
  const algo::KernelCode& code() const { return code_; }
  const ParticleSet& particles() const { return particles_; }
  const Parameters& parameters() const { return parameters_; }
  bool uses(std::string_view attribute) const;
  Cells* cells() const { return cells_.get(); }

  void set(const Parameters& changes) { parameters_ = changed(changes); }
  Call call(const Parameters& changes = {}, std::size_t first = 0) const;

  /// Swaps in what the code has written as next_name.
  void swap_written() const;

 private:
  struct Used {
    Attribute* attribute;
    bool next;
  };

  [[noreturn]] void refuse(std::string_view cause) const;
  Parameters changed(const Parameters& changes) const;
  std::string declare_record() const;
  std::vector<std::byte> pack(const Parameters& parameters) const;

  ParticleSet particles_;
  std::shared_ptr<Cells> cells_;
  Parameters parameters_;
  std::vector<Used> used_;
  algo::KernelCode code_;
};

struct KernelState {
  Binding binding;
  algo::Elementwise kernel;
};

}  // namespace ringlet::particles::detail
