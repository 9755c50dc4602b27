#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

// An input is a line with the name of a parser, and then the bytes for it. Seeds and findings thus
// say what they are for, and one fuzzer can serve several parsers.

namespace ringlet::fuzz {

/// Feeds the bytes to Ringlet, and checks what must hold for any that it takes.
using Parse = void (*)(std::string_view bytes);

struct Parser {
  std::string_view name;
  Parse parse;
};

/// Each file in parsers/ has one static object of this class.
class Registration {
 public:
  Registration(std::initializer_list<Parser> parsers);
};

struct Outcome {
  bool has_parser = false;
  std::string refusal;  ///< empty if the input was taken
};

/// A ringlet::Error is a refusal. Any other exception is a fault, and is let through.
Outcome run(std::string_view input);

/// Throws std::logic_error unless `condition` holds.
void require(bool condition, const char* what);

/// Replaces a file in a scratch folder, and returns its path.
std::string write_input(std::string_view bytes, std::string_view name = "input");

/// Removes the text before the first `separator` from `text`, with the separator, and returns it.
std::string_view take(std::string_view& text, char separator);

/// The same for a number, which is 0 if there is none.
std::size_t take_number(std::string_view& text, char separator = ' ');

/// An input that names a file must not lead out of the scratch folder.
bool may_name_other_folder(std::string_view text);

}  // namespace ringlet::fuzz
