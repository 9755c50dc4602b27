#include "algo/source/user_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "ringlet/algo/random.hpp"

namespace ringlet::algo::detail {
namespace {

constexpr std::string_view enable_doubles = R"(#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
)";

bool is_indexed(const std::vector<std::string_view>& tokens, std::string_view name) {
  const std::array<std::string_view, 4> use{name, "[", "i", "]"};
  for (auto at = tokens.begin();; ++at) {
    at = std::search(at, tokens.end(), use.begin(), use.end());
    if (at == tokens.end()) return false;
    if (at == tokens.begin() || *(at - 1) != ".") return true;
  }
}

/// Whether a statement outside any braces or parentheses is like `uint name = ...`.
bool declares(const std::vector<std::string_view>& tokens, std::string_view name) {
  int depth = 0;
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    const std::string_view before = tokens[at - 1];
    if (before == "{" || before == "(") ++depth;
    if (before == "}" || before == ")") --depth;
    const bool follows_type = is_word(before) && before != "return" && before != "else";
    if (depth == 0 && tokens[at] == name && (follows_type || before == ",")) return true;
  }
  return false;
}

/// A slice may start anywhere, so an array travels as its buffer and an offset in bytes. A driver
/// takes time for each argument, so those offsets and the Extent go in pairs. Wider vectors need
/// aligned memory, which is slower.
std::string parameter_macros(const std::vector<Parameter>& parameters) {
  std::string declared;
  std::string passed;
  std::string names;
  std::size_t numbers = 0;
  const auto add_number = [&](std::string_view name) {
    names += fmt::format("#define {} ((long)rl_numbers{}.s{})\n", name, numbers / 2, numbers % 2);
    ++numbers;
  };
  add_number("rl_size");
  add_number("rl_chunk_size");
  for (const Parameter& parameter : parameters) {
    declared += fmt::format("{} rl_arg_{}, ", parameter.type, parameter.name);
    passed += fmt::format("rl_arg_{}, ", parameter.name);
    if (parameter.is_array()) add_number("rl_offset_" + parameter.name);
  }
  for (std::size_t first = 0; first < numbers; first += 2) {
    const std::string_view comma = first + 2 < numbers ? ", " : "";
    declared += fmt::format("ulong2 rl_numbers{}{}", first / 2, comma);
    passed += fmt::format("rl_numbers{}{}", first / 2, comma);
  }
  return fmt::format("#define RL_PARAMETERS {}\n#define RL_ARGUMENTS {}\n{}", declared, passed,
                     names);
}

std::string declaration(const Parameter& parameter) {
  if (!parameter.is_array()) {
    return fmt::format("  {0} {1} = rl_arg_{1};\n", parameter.type, parameter.name);
  }
  return fmt::format("  {0} {1} = ({0})(({2} char*)rl_arg_{1} + rl_offset_{1});\n", parameter.type,
                     parameter.name, parameter.space);
}

}  // namespace

UserSource::UserSource(std::string_view name, std::string_view arguments, std::string_view preamble,
                       std::initializer_list<std::string_view> code, std::string_view definitions)
    : name_(printable(name)), parameters_(parse_parameters(name_, arguments)) {
  std::vector<std::string_view> tokens;
  for (const std::string_view part : code) {
    const std::vector<std::string_view> more = tokens_of(part);
    tokens.insert(tokens.end(), more.begin(), more.end());
  }
  for (std::size_t place = 0; place < parameters_.size(); ++place) {
    const Parameter& parameter = parameters_[place];
    if (parameter.is_array() && is_indexed(tokens, parameter.name)) indexed_.push_back(place);
  }
  words_.assign(tokens.begin(), tokens.end());
  for (const std::string_view word : tokens_of(preamble)) words_.emplace_back(word);

  text_ = fmt::format("{}{}{}", enable_doubles, definitions, parameter_macros(parameters_));
  const auto draws = [](const std::string& word) { return word.starts_with("philox_"); };
  if (std::ranges::any_of(words_, draws)) add("philox", random_source());
  if (!preamble.empty()) add("preamble", preamble);
}

bool UserSource::mentions(std::string_view word) const {
  return std::ranges::find(words_, word) != words_.end();
}

void UserSource::add(std::string_view label, std::string_view text) {
  text_ += fmt::format("\n#line 1 \"{}\"\n{}\n", label, text);
}

void UserSource::add_function(std::string_view head, std::string_view label, std::string_view code,
                              std::initializer_list<Given> given) {
  // Only a kernel's outermost block may declare local memory, so names cannot be hidden by an inner
  // one. A given name is left out instead, where the caller has taken it.
  const std::vector<std::string_view> tokens = tokens_of(code);
  std::string start = fmt::format("{} {{\n", head);
  for (const auto& [type, name, value] : given) {
    if (std::ranges::count(parameters_, name, &Parameter::name) == 0 && !declares(tokens, name)) {
      start += fmt::format("  const {} {} = {};\n", type, name, value);
    }
  }
  for (const Parameter& parameter : parameters_) start += declaration(parameter);
  add("arguments", start);
  text_ += fmt::format("#line 1 \"{}\"\n{}\n}}\n", label, code);
}

compute::Program UserSource::build(const compute::Context& context,
                                   const compute::BuildOptions& options) const {
  // PoCL counts warnings on stderr, without saying what they are, and wide vectors always give
  // some.
  compute::BuildOptions quiet = options;
  if (options.flags.find("-Werror") == std::string::npos) quiet.flags += " -w";
  try {
    return {context, text_, quiet};
  } catch (const compute::BuildError& error) {
    const compute::Device& device = context.device();
    throw compute::BuildError(fmt::format("cannot build kernel {} for {}{}", name_, device.name,
                                          device.fp64 ? "" : ", which has no double precision"),
                              error.log());
  }
}

}  // namespace ringlet::algo::detail
