#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ringlet/particles/simulation.hpp"

// A model lists its options once. The command line, Python and the files all work from that list.

namespace ringlet::particles::detail {

enum class Kind {
  number,
  positive,
  not_negative,
  fraction,  ///< From 0 to 1.
  count,     ///< A whole number from 1.
  vector,
  range,  ///< Two rising numbers.
  box,    ///< The two ends of each axis.
  rows,   ///< Any number of groups of numbers.
  word,
  images,  ///< Never a setting.
};

struct Option {
  std::string name;
  Kind kind;
  std::string usage;  ///< What the command line's help shows after the flag.
  std::string help;   ///< With the default in brackets. Without any, there is no flag.
  std::optional<Setting> value;
};

using Options = std::vector<Option>;

std::optional<Setting> setting(const std::optional<double>& number);
std::optional<Setting> setting(const std::optional<std::size_t>& count);
std::optional<Setting> setting(const std::optional<Vector>& vector);
std::optional<Setting> setting(const std::optional<Box>& box);
std::optional<Setting> setting(const std::optional<std::pair<double, double>>& range);
/// Empty ones are unset.
std::optional<Setting> setting(const std::string& word);
std::optional<Setting> setting(const std::vector<double>& numbers);

Options options_of(const Setup& setup);

/// Those that have a value.
Settings settings_of(const Options& options);

/// Throws ArgumentError for a name that `options` lack, or a value of the wrong kind.
void check_settings(std::string_view model, const Options& options, const Settings& settings);

std::string to_text(const Setting& setting);

}  // namespace ringlet::particles::detail
