#include "algo/source/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "core/text.hpp"
#include "ringlet/core/error.hpp"

namespace ringlet::algo::detail {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_in_word(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

std::string join(Tokens tokens) {
  std::string text;
  for (const std::string_view token : tokens) {
    if (!text.empty() && token != "*") text += ' ';
    text += token;
  }
  return text;
}

bool has_space(Tokens tokens, std::string_view space) {
  return std::ranges::any_of(
      tokens, [&](std::string_view token) { return token == space || token == space.substr(2); });
}

/// What is wrong with one entry of the list, if anything.
std::string_view fault_of(Tokens tokens) {
  const auto is_known = [](std::string_view token) { return token == "*" || is_word(token); };
  if (tokens.size() < 2 || !std::ranges::all_of(tokens, is_known) || !is_word(tokens.front()) ||
      !is_word(tokens.back()) || std::ranges::count(tokens, "*") > 1) {
    return R"(is not a type and a name, such as "float a" or "const float* x")";
  }
  if (tokens.back() == "i") return "hides the element's index; give it another name";
  return {};
}

Parameter parse_parameter(Tokens tokens) {
  const Tokens type = tokens.first(tokens.size() - 1);
  Parameter parameter{std::string(tokens.back()), join(type)};
  if (std::ranges::count(type, "*") == 0 || has_space(type, "__local")) return parameter;
  parameter.space = has_space(type, "__constant") ? "__constant" : "__global";
  if (!has_space(type, parameter.space)) parameter.type.insert(0, parameter.space + ' ');
  return parameter;
}

}  // namespace

bool is_word(std::string_view token) {
  return is_in_word(token.front()) && !is_digit(token.front());
}

std::vector<std::string_view> tokens_of(std::string_view code) {
  std::vector<std::string_view> tokens;
  const auto skip_past = [&](std::string_view end) {
    const std::size_t found = code.find(end, 2);
    code.remove_prefix(found == std::string_view::npos ? code.size() : found + end.size());
  };
  while (!(code = trim(code)).empty()) {
    if (code.starts_with("//")) {
      skip_past("\n");
    } else if (code.starts_with("/*")) {
      skip_past("*/");
    } else {
      const auto word = std::ranges::find_if_not(code, is_in_word) - code.begin();
      tokens.push_back(code.substr(0, std::max<std::size_t>(static_cast<std::size_t>(word), 1)));
      code.remove_prefix(tokens.back().size());
    }
  }
  return tokens;
}

std::vector<Parameter> parse_parameters(std::string_view kernel, std::string_view list) {
  const std::vector<std::string_view> tokens = tokens_of(list);
  std::vector<Parameter> parameters;
  for (auto first = tokens.begin(); first != tokens.end();) {
    const auto comma = std::find(first, tokens.end(), ",");
    const Tokens entry(first, comma);
    std::string_view fault = fault_of(entry);
    if (fault.empty() && std::ranges::count(parameters, entry.back(), &Parameter::name) != 0) {
      fault = "has the name of an earlier one";
    }
    if (!fault.empty()) {
      throw ArgumentError(fmt::format("kernel {}: argument {} ('{}') {}", kernel,
                                      parameters.size() + 1, printable(join(entry)), fault));
    }
    parameters.push_back(parse_parameter(entry));
    first = comma == tokens.end() ? comma : comma + 1;
  }
  return parameters;
}

}  // namespace ringlet::algo::detail
