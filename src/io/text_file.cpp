#include "io/text_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <string_view>
#include <system_error>

#include "ringlet/core/error.hpp"

namespace ringlet::io {
namespace {

constexpr std::size_t largest_text = std::size_t{16} << 20U;

std::string read_bytes(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) throw FileError(path, "cannot open: " + std::generic_category().message(errno));
  std::string bytes;
  std::array<char, 16384> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), count);
    if (bytes.size() > largest_text) {
      throw FileError(path, "is larger than 16 MiB; a small text file was expected");
    }
  }
  if (std::ferror(file.get()) == 0) return bytes;
  if (errno == EISDIR) throw FileError(path, "is a folder; a text file was expected");
  throw FileError(path, "cannot read: " + std::generic_category().message(errno));
}

std::u32string decode_utf16(std::string_view bytes, bool big_endian) {
  std::u32string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const char32_t high = static_cast<unsigned char>(bytes[big_endian ? i : i + 1]);
    const char32_t unit = high << 8U | static_cast<unsigned char>(bytes[big_endian ? i + 1 : i]);
    if ((unit & 0xfc00U) == 0xdc00 && !text.empty() && (text.back() & ~0x3ffU) == 0xd800) {
      text.back() = 0x10000 + ((text.back() & 0x3ffU) << 10U | (unit & 0x3ffU));
    } else {
      text += unit;
    }
  }
  return text;
}

// Bytes that are not UTF-8 are taken as Latin-1.
std::u32string decode_utf8(std::string_view bytes) {
  std::u32string text;
  while (!bytes.empty()) {
    const auto lead = static_cast<unsigned char>(bytes.front());
    const std::size_t length = lead < 0xc2 || lead > 0xf4 ? 1
                               : lead < 0xe0              ? 2
                               : lead < 0xf0              ? 3
                                                          : 4;
    char32_t code = lead & (0xffU >> (length + 1));
    std::size_t taken = 1;
    while (taken < std::min(length, bytes.size()) && (bytes[taken] & 0xc0) == 0x80) {
      code = code << 6U | (static_cast<unsigned char>(bytes[taken++]) & 0x3fU);
    }
    const bool whole = length > 1 && taken == length;
    text += whole ? code : char32_t{lead};
    bytes.remove_prefix(whole ? length : 1);
  }
  return text;
}

// Whether UTF-16 text is big-endian. Without a mark, an ASCII first letter gives it away.
std::optional<bool> utf16_order(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return false;
  if (bytes.starts_with("\xfe\xff")) return true;
  if (bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0)) return bytes[0] == 0;
  return std::nullopt;
}

void append_utf8(std::string& line, char32_t code) {
  if (code < 0x80) {
    line += static_cast<char>(code);
    return;
  }
  const unsigned tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  line += static_cast<char>(0xff80U >> tail | code >> (6 * tail));
  for (unsigned i = tail; i-- > 0;) line += static_cast<char>(0x80U | (code >> (6 * i) & 0x3fU));
}

char32_t plain_form(char32_t code) {
  if (code == 0xa0 || code == 0x202f || code == 0x3000 || (code >= 0x2000 && code <= 0x200a))
    return U' ';
  if (code >= 0xff01 && code <= 0xff5e) return code - 0xfee0;  // full-width ASCII
  return code == 0x2212 ? U'-' : code;
}

}  // namespace

std::vector<std::string> read_text_lines(const std::string& path) {
  const std::string bytes = read_bytes(path);
  const std::optional<bool> big_endian = utf16_order(bytes);
  std::u32string text = big_endian ? decode_utf16(bytes, *big_endian) : decode_utf8(bytes);
  if (text.ends_with(U'\x1a')) text.pop_back();  // the end-of-file mark of DOS

  std::vector<std::string> lines(1);
  char32_t previous = 0;
  for (const char32_t code : text) {
    if (code == U'\r' || code == U'\n') {
      if (code == U'\r' || previous != U'\r') lines.emplace_back();
    } else if (code < 0x20 && code != U'\t' && code != U'\f' && code != U'\v') {
      throw FileError(path, "holds binary data; a text file was expected");
    } else if (code != 0xfeff && code != 0x200b) {
      append_utf8(lines.back(), plain_form(code));
    }
    previous = code;
  }
  if (big_endian && bytes.size() % 2 != 0) {
    throw FileError(path, "is truncated: its UTF-16 text ends in the middle of a character");
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

}  // namespace ringlet::io
