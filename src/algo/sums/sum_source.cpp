#include "algo/sums/sum_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "algo/checks.hpp"
#include "algo/source/tokens.hpp"
#include "compute/vendor.hpp"

namespace ringlet::algo {

Operator Operator::min() {
  return {"RL_LESSER(a, b)", "RL_HIGHEST", true};
}

Operator Operator::max() {
  return {"RL_GREATER(a, b)", "RL_LOWEST", true};
}

namespace detail {
namespace {

constexpr std::string_view item_source =
#include "item.cl.inc"
    ;
constexpr std::string_view sum_group_scan_source =
#include "group_scan.cl.inc"
    ;
constexpr std::string_view tiles_source =
#include "tiles.cl.inc"
    ;
constexpr std::string_view look_back_source =
#include "look_back.cl.inc"
    ;
constexpr std::string_view sum_groups_source =
#include "sums_in_groups.cl.inc"
    ;
constexpr std::string_view sum_cores_source =
#include "sums_on_cores.cl.inc"
    ;

/// What Operator::min and Operator::max are for this type.
std::string order_macros(Type type) {
  if (is_float(type)) {
    return "#define RL_LOWEST (-INFINITY)\n#define RL_HIGHEST INFINITY\n"
           "#define RL_LESSER(a, b) (((b < a) | (b != b)) ? b : a)\n"
           "#define RL_GREATER(a, b) (((b > a) | (b != b)) ? b : a)\n";
  }
  // In the order of DType.
  constexpr std::array limits{"UCHAR", "CHAR", "USHRT", "SHRT", "UINT", "INT", "ULONG", "LONG"};
  const std::string prefix = limits.at(static_cast<std::size_t>(type.dtype));
  return fmt::format(
      "#define RL_LOWEST {}\n#define RL_HIGHEST {}_MAX\n"
      "#define RL_LESSER min\n#define RL_GREATER max\n",
      is_signed_integer(type) ? prefix + "_MIN" : "0", prefix);
}

bool is_plain_sum(const SumType& type, const Operator& op) {
  return type.type && type.type->lanes == 1 && op.combine == Operator().combine &&
         op.neutral == Operator().neutral;
}

bool is_exact(const SumType& type) {
  return type.type && !is_float(*type.type);
}

struct Form {
  const SumType& type;
  const Operator& op;
  Tuning tuning;
  bool scans = false;
  bool segmented = false;
};

std::string definitions(const compute::Device& device, const Form& form) {
  const auto& [type, op, tuning, scans, segmented] = form;
  const bool adds = is_plain_sum(type, op) && !segmented;
  return fmt::format(
      "#define Sum {}\n#define RL_GROUP {}\n#define RL_ITEMS {}\n#define RL_LANES {}\n"
      "#define RL_SCANS {:d}\n#define RL_SEGMENTED {:d}\n#define RL_COMMUTATIVE {:d}\n"
      "#define RL_EXACT {:d}\n#define RL_ADDS {:d}\n#define RL_SUM_BYTES {}\n"
      "#define RL_OWN_PADDING {:d}\n{}",
      type.name, tuning.group_size, tuning.items, std::max<std::size_t>(128 / type.size, 1), scans,
      segmented, op.commutative && !segmented, is_exact(type), adds, type.size,
      compute::detail::mistakes_padding(device), type.type ? order_macros(*type.type) : "");
}

/// On a line of its own, the end of a statement is safe from a caller's comment.
std::string returning(std::string_view expression) {
  return fmt::format("return {}\n;", expression);
}

void check_neutral(const UserSource& source, Type type, std::string_view neutral) {
  constexpr auto floats = std::to_array<std::string_view>(
      {"INFINITY", "NAN", "HUGE_VAL", "HUGE_VALF", "MAXFLOAT", "FLT_MAX", "DBL_MAX"});
  const Tokens tokens = tokens_of(neutral);
  const auto found = std::ranges::find_first_of(tokens, floats);
  if (is_float(type) || found == tokens.end()) return;
  throw ArgumentError(fmt::format("kernel {}: the neutral value {} does not fit in {}",
                                  source.name(), *found, type.name()));
}

void add_operator_and_input(UserSource& source, const SumType& type, const Operator& op,
                            std::string_view input) {
  source.refuse_launch_words();
  if (type.type) check_neutral(source, *type.type, op.neutral);
  // A compiler may assume that a signed sum never wraps.
  const bool may_wrap = is_plain_sum(type, op) && is_signed_integer(*type.type);
  const std::string combine =
      fmt::format("static inline Sum rl_operator(Sum a, Sum b) {{ {} }}",
                  returning(may_wrap ? "(Sum)((ulong)a + (ulong)b)" : op.combine));
  is_plain_sum(type, op) ? source.add_library("combine", combine) : source.add("combine", combine);
  source.add("neutral",
             fmt::format("static inline Sum rl_identity(void) {{ {} }}", returning(op.neutral)));
  source.add_function("static inline Sum rl_input(RL_PARAMETERS, const long i)", "input",
                      returning(input));
}

compute::Program build_with_kernels(const compute::Context& context, UserSource& source,
                                    const Tuning& tuning) {
  source.add("total", fmt::format("#define RL_NEEDS_TOTAL {:d}", source.mentions("total")));
  source.add_library("item", item_source);
  if (tuning.in_groups) {
    source.add_library("group_scan", sum_group_scan_source);
    source.add_library("tiles", tiles_source);
  }
  if (tuning.look_back.window > 0) {
    source.add("look_back",
               fmt::format("#define RL_WINDOW {}\n#define RL_PATIENCE {}\n#define RL_PTX {:d}",
                           tuning.look_back.window, tuning.look_back.patience,
                           compute::detail::takes_ptx(context.device())));
    source.add_library("look_back", look_back_source);
  } else {
    source.add_library("sums", tuning.in_groups ? sum_groups_source : sum_cores_source);
  }
  return source.build(context);
}

}  // namespace

SumProgram build_reduction(const compute::Context& context, const SumType& type,
                           const ReduceCode& code) {
  const Tuning tuning = reduce_tuning(context.device(), type.size, code.op.commutative);
  UserSource source(code, {code.input});
  source.define(definitions(context.device(), {type, code.op, tuning}));
  add_operator_and_input(source, type, code.op, code.input);
  const compute::Program program = build_with_kernels(context, source, tuning);
  return {source, program, tuning, false, type.size, type.size};
}

SumProgram build_scan(const compute::Context& context, const SumType& type, const ScanCode& code) {
  const bool segmented = !tokens_of(code.starts).empty();
  const std::size_t item_size = segmented ? 2 * std::max<std::size_t>(type.size, 4) : type.size;
  UserSource source(code, {code.input, code.output, code.starts});
  const Tuning tuning =
      scan_tuning(context.device(), item_size, is_exact(type) && !source.mentions("total"));
  source.define(definitions(context.device(), {type, code.op, tuning, true, segmented}));
  add_operator_and_input(source, type, code.op, code.input);
  if (segmented) {
    source.add_function("static inline bool rl_starts(RL_PARAMETERS, const long i)", "starts",
                        returning(code.starts));
  }
  source.add_function(
      "static inline void rl_output(RL_PARAMETERS, const long i, Sum rl_value, Sum rl_exclusive, "
      "Sum rl_inclusive, Sum rl_total)",
      "output", code.output,
      {UserSource::count,
       {"Sum", "value", "rl_value"},
       {"Sum", "exclusive", "rl_exclusive"},
       {"Sum", "inclusive", "rl_inclusive"},
       {"Sum", "total", "rl_total"}});
  const compute::Program program = build_with_kernels(context, source, tuning);
  return {source, program, tuning, true, type.size, item_size};
}

}  // namespace detail
}  // namespace ringlet::algo
