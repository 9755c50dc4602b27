#include "fuzz/parser.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <stdexcept>

#include "ringlet/core/error.hpp"
#include "support/files.hpp"

namespace ringlet::fuzz {
namespace {

std::map<std::string_view, Parse>& parsers_by_name() {
  static std::map<std::string_view, Parse> all;
  return all;
}

}  // namespace

Registration::Registration(std::initializer_list<Parser> parsers) {
  for (const Parser& parser : parsers) parsers_by_name()[parser.name] = parser.parse;
}

Outcome run(std::string_view input) {
  const auto found = parsers_by_name().find(take(input, '\n'));
  if (found == parsers_by_name().end()) return {};
  try {
    found->second(input);
  } catch (const Error& error) {
    return {true, error.what()};
  }
  return {true};
}

void require(bool condition, const char* what) {
  if (!condition) throw std::logic_error(std::string("it does not hold that ") + what);
}

std::string write_input(std::string_view bytes, std::string_view name) {
  static const testing::ScratchFolder folder;
  // Some file systems write to the disk when a file is emptied and filled again.
  std::filesystem::remove(folder / name);
  return folder.write(name, bytes);
}

std::string_view take(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::size_t take_number(std::string_view& text, char separator) {
  const std::string_view word = take(text, separator);
  std::size_t value = 0;
  std::from_chars(word.data(), word.data() + word.size(), value);
  return value;
}

bool may_name_other_folder(std::string_view text) {
  // The others are the ends of its escapes in JSON, and its full-width form.
  constexpr std::string_view slashes[] = {"/",        "u002f",   "u002F", "\xef\xbc\x8f",
                                          "\x0f\xff", "\xff\x0f"};
  return std::ranges::any_of(
      slashes, [&](std::string_view slash) { return text.find(slash) != std::string_view::npos; });
}

}  // namespace ringlet::fuzz
