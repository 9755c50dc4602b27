#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/formats/input_file.hpp"
#include "io/frame_reader.hpp"

namespace ringlet::io {

std::unique_ptr<FrameReader> open_tiff(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_edf(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_cbf(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_npy(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_mar345(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_smv(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_bruker(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_ge(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_fit2d_mask(std::unique_ptr<InputFile> file);

/// What the readers of all formats but HDF5 share.
class ImageReader : public FrameReader {
 public:
  const FrameFileInfo& info() const final { return info_; }
  Instrument instrument() const final;

 protected:
  ImageReader(std::unique_ptr<InputFile> file, std::string format);

  [[noreturn]] void fail(const std::string& cause) const;
  /// For a file that ends too soon, as one does that is still being written.
  [[noreturn]] void fail_unfinished(const std::string& cause) const;

  /// Adds the format's own compression to the file's packing in `info_`.
  void note_compression(const std::string& name);

  /// The header value `text` of `key` as a whole number.
  std::size_t whole_number(std::string_view key, std::string_view text) const;

  /// The size of `frames` frames. Fails if there are no pixels or absurdly many.
  std::size_t checked_bytes(DType dtype, Shape shape, std::size_t frames = 1) const;

  [[noreturn]] void refuse_long_header() const;
  void require_few_parts(std::size_t count, std::string_view parts) const;

  std::unique_ptr<InputFile> file_;
  FrameFileInfo info_;
};

/// A header, and then nothing but frames as plain arrays.
class PlainReader : public ImageReader {
 public:
  void read(std::size_t frame, std::span<std::byte> pixels) const final;

 protected:
  using ImageReader::ImageReader;

  /// The header's value for `key`, or "".
  std::string_view value(const char* key) const;
  std::size_t number(const char* key) const { return whole_number(key, value(key)); }

  /// Fails unless the frames of `info_` fill the file from `offset` on.
  void place_frames(const Content& content, std::size_t offset, bool big_endian);

 private:
  std::size_t offset_ = 0;
  bool big_endian_ = false;
};

/// A value at any alignment, in the machine's byte order.
template <class T>
T load(const std::byte* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void store(std::byte* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

/// `count` 32-bit numbers from `offset`.
std::vector<std::uint32_t> read_words(const Content& content, std::size_t offset, std::size_t count,
                                      bool big_endian);

/// Puts elements that were stored in the given byte order into the machine's.
void to_native_order(std::span<std::byte> elements, DType dtype, bool big_endian);

/// Adds the "# Key value" lines that Dectris detectors write to `info.header`, and takes
/// `info.detector` and `info.saturation` from them.
void read_dectris_header(std::string_view text, FrameFileInfo& info);

/// The "KEY=value;" entries between braces. The last of a key counts.
Header read_assignments(std::string_view text);

/// The type that an EDF header's DataType names, given in lower case.
std::optional<DType> edf_dtype(const std::string& name);

/// Adds the text in a field of fixed size, which a zero may end, unless there is none.
void add_fixed_text(Header& header, const char* key, std::string_view field);

/// Removes the first word and the blanks around it from `text`, and returns it.
std::string_view take_word(std::string_view& text);

/// Removes the text up to the first of `separators` from `text`, and returns it trimmed.
std::string_view take_until(std::string_view& text, std::string_view separators);

}  // namespace ringlet::io
