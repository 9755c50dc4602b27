#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "algo/source/parameters.hpp"
#include "ringlet/compute/program.hpp"

// A caller's code becomes functions that the kernels in the .cl files call. Both take the caller's
// arguments, rl_size and rl_chunk_size as RL_PARAMETERS, and pass them on as RL_ARGUMENTS. All
// other names at file level start with rl_, so that they never meet the caller's.

namespace ringlet::algo::detail {

/// The source of one program, as it is put together.
class UserSource {
 public:
  /// `code` is every part that the caller wrote and that sees the arguments. `definitions` go
  /// before the preamble.
  UserSource(std::string_view name, std::string_view arguments, std::string_view preamble,
             std::initializer_list<std::string_view> code, std::string_view definitions = {});

  const std::string& name() const { return name_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }

  /// The parameters that the code reads or writes as `name[i]`.
  const std::vector<std::size_t>& indexed() const { return indexed_; }

  /// Whether the code or the preamble holds this word.
  bool mentions(std::string_view word) const;

  /// Adds text of the library's own. The compiler's messages call it `label`.
  void add(std::string_view label, std::string_view text);

  /// A constant that the caller's code sees, unless it has a name of its own like it.
  struct Given {
    std::string_view type;
    std::string_view name;
    std::string_view value;
  };
  static constexpr Given count{"long", "n", "rl_size"};

  /// Adds a function in which `code` sees the arguments. Its lines count from 1 under `label`.
  void add_function(std::string_view head, std::string_view label, std::string_view code,
                    std::initializer_list<Given> given = {count});

  compute::Program build(const compute::Context& context,
                         const compute::BuildOptions& options) const;

 private:
  std::string name_;
  std::vector<Parameter> parameters_;
  std::vector<std::size_t> indexed_;
  std::vector<std::string> words_;
  std::string text_;
};

}  // namespace ringlet::algo::detail
