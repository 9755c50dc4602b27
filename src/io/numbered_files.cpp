#include "io/numbered_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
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
  bool is_local = true;
};

// A process's number means something only on its own machine.
std::string host_mark() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return fmt::format("@{:x}", std::hash<std::string_view>()(name.data()) & 0xffffffffU);
}

std::optional<StagedName> split_staged(std::string_view name) {
  constexpr std::string_view ending = ".part";
  if (!name.starts_with('.') || !name.ends_with(ending)) return {};
  name.remove_suffix(ending.size());
  const std::size_t dot = name.rfind('.');
  const std::size_t at = std::min(name.find('@', dot), name.size());
  const bool is_local = at == name.size() || name.substr(at) == host_mark();
  name = name.substr(0, at);
  const std::size_t dash = name.rfind('-');
  if (dot == 0 || dash == std::string_view::npos || dash < dot) return {};
  const auto process = spelt_number<pid_t>(name.substr(dot + 1, dash - dot - 1));
  if (!process || *process <= 0 || !spelt_number<unsigned>(name.substr(dash + 1))) return {};
  return StagedName{std::string(name.substr(1, dot - 1)), *process, is_local};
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

std::string staged_name(const std::string& target) {
  static const std::string host = host_mark();
  static std::atomic<unsigned> serial = 0;
  return fmt::format(".{}.{}-{}{}.part", target.substr(0, 200), ::getpid(), serial++, host);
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
    if (writers == Writers::all || (staged->is_local && has_ended(staged->process)))
      ::unlink((folder / name).c_str());
  }
}

void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) == 0 || errno == ENOENT) return;
  throw FileError(path, "is of an earlier run, and cannot be removed: " +
                            std::generic_category().message(errno));
}

}  // namespace ringlet::io
