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

/// What can be told of the code's uses of `name[i]`.
struct Indexing {
  std::vector<std::size_t> used;      ///< The places of these parameters.
  std::vector<std::size_t> assigned;  ///< Those of them that are plainly written.
  std::vector<std::size_t> strided;   ///< Others that need an element for each `i`.
  bool skips_statements = false;
  bool limited = false;   ///< The code has a bound of its own for `i`.
  bool branches = false;  ///< Some uses may be passed over.
};

/// The source of one program, as it is put together.
class UserSource {
 public:
  /// What KernelCode, ScanCode and ReduceCode share.
  struct Common {
    template <class Code>
    Common(const Code& code)
        : name(code.name), arguments(code.arguments), preamble(code.preamble), build(code.build) {}

    std::string_view name;
    std::string_view arguments;
    std::string_view preamble;
    const compute::BuildOptions& build;
  };

  /// `code` is every part that the caller wrote and that sees the arguments.
  UserSource(const Common& common, std::initializer_list<std::string_view> code);

  const std::string& name() const { return name_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }

  const Indexing& indexing() const { return indexing_; }

  /// Whether the code, the preamble or the build options hold this word.
  bool mentions(std::string_view word) const;

  /// Where the library chooses the launch, get_global_id and its kin would give nonsense.
  void refuse_launch_words() const;

  /// Puts whole lines before all other text, the preamble included.
  void define(std::string_view lines) { text_.insert(0, lines); }

  /// The compiler's messages call the text `label`.
  void add(std::string_view label, std::string_view text);

  /// Adds text that the caller's macros must not touch.
  void add_library(std::string_view label, std::string_view text);

  /// A constant that the caller's code sees if it mentions it, and has not taken the name itself.
  struct Given {
    std::string_view type;
    std::string_view name;
    std::string_view value;
  };
  static constexpr Given count{"long", "n", "rl_size"};

  /// Adds a function in which `code` sees the arguments. Its lines count from 1 under `label`.
  void add_function(std::string_view head, std::string_view label, std::string_view code,
                    std::initializer_list<Given> given = {count});

  compute::Program build(const compute::Context& context) const;

 private:
  std::string name_;
  std::vector<Parameter> parameters_;
  compute::BuildOptions options_;
  std::vector<std::string> macros_;
  Indexing indexing_;
  std::string launch_word_;
  std::vector<std::string> words_;
  std::string text_;
};

}  // namespace ringlet::algo::detail
