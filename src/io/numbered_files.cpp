#include "io/numbered_files.hpp"

#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <string_view>

#include "ringlet/core/error.hpp"

namespace ringlet::io {
namespace {

template <class Number>
std::optional<Number> spelt_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

struct StagedName {
  std::string target;
  pid_t process = 0;
};

// OutputFile stages as ".<target>.<process>-<serial>.part".
std::optional<StagedName> split_staged(std::string_view name) {
  constexpr std::string_view ending = ".part";
  if (!name.starts_with('.') || !name.ends_with(ending)) return {};
  name.remove_suffix(ending.size());
  const std::size_t dot = name.rfind('.');
  const std::size_t dash = name.rfind('-');
  if (dot == 0 || dash == std::string_view::npos || dash < dot) return {};
  const auto process = spelt_number<pid_t>(name.substr(dot + 1, dash - dot - 1));
  if (!process || *process <= 0 || !spelt_number<unsigned>(name.substr(dash + 1))) return {};
  return StagedName{std::string(name.substr(1, dot - 1)), *process};
}

bool has_ended(pid_t process) {
  return ::kill(process, 0) != 0 && errno == ESRCH;
}

}  // namespace

std::optional<NumberedName> split_numbered(const std::string& name) {
  constexpr std::size_t least_digits = 4;
  const std::string extension = std::filesystem::path(name).extension();
  const std::string_view stem = std::string_view(name).substr(0, name.size() - extension.size());
  const std::size_t mark = stem.rfind('_');
  if (mark == std::string_view::npos || stem.size() - mark <= least_digits) return {};
  const auto number = spelt_number<std::size_t>(stem.substr(mark + 1));
  if (!number) return {};
  return NumberedName{name.substr(0, mark) + extension, *number};
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

void remove_abandoned_parts(const std::filesystem::path& folder, Writers writers,
                            const std::function<bool(const std::string&)>& is_own) {
  for (const std::string& name : names_in(folder)) {
    const std::optional<StagedName> staged = split_staged(name);
    if (!staged || !is_own(staged->target)) continue;
    if (writers == Writers::all || has_ended(staged->process)) ::unlink((folder / name).c_str());
  }
}

void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) == 0 || errno == ENOENT) return;
  throw FileError(path, "is of an earlier run, and cannot be removed: " +
                            std::generic_category().message(errno));
}

}  // namespace ringlet::io
