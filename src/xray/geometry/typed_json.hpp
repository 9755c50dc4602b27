#pragma once

#include <string>
#include <string_view>

// JSON as Python writes it and as people edit it.
namespace ringlet::xray {

/// Whether an object comes first, after any comments.
bool starts_as_json(std::string_view typed);

/// The same lines without comments (#, //, /* */, ```) and trailing commas, with decimal points,
/// with JSON's words for True, False and None, and with NaN and Infinity in quotes. Strings stay as
/// they are. Throws ArgumentError for what has two meanings, and leaves other faults to the parser.
std::string as_strict_json(std::string_view typed);

}  // namespace ringlet::xray
