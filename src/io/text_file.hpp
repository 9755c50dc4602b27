#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringlet::io {

class Content;

/// `plain` applies plain_letters to all of a text. One that may name files needs `as_typed`.
enum class Letters { plain, as_typed };

/// `text` with ASCII for no-break spaces, typographic minus signs and full-width characters.
std::string plain_letters(std::string_view text);

/// The start of `text` for a message: printable, and in double quotes.
std::string quoted_excerpt(std::string_view text);

/// The lines of a text of any size, one after another, as UTF-8 and without their ends. Takes
/// UTF-8, UTF-16 and Latin-1, byte-order marks, and LF, CRLF or CR. Failures are FileError about
/// `path`.
class TextLines {
 public:
  /// `content` must outlive this object.
  TextLines(std::string path, const Content& content, Letters letters = Letters::plain);

  /// The next line, valid until the next call, or nothing at the end.
  std::optional<std::string_view> next();

  /// Of the line that was given last, from 1.
  std::size_t number() const { return number_; }

 private:
  void decode_block();
  void append(char32_t code);

  std::string path_;
  const Content& content_;
  Letters letters_;
  std::optional<bool> big_endian_;  // set for UTF-16
  std::size_t decoded_bytes_ = 0;
  bool after_return_ = false;
  std::string text_;  // decoded, with LF for every line end
  std::size_t line_start_ = 0;
  std::size_t number_ = 0;
};

/// All lines of a text file of at most 16 MiB, as TextLines gives them; line n is element n - 1. A
/// pipe will do. Failures are FileError.
std::vector<std::string> read_text_lines(const std::string& path, Letters letters = Letters::plain);

}  // namespace ringlet::io
