#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "io/formats/input_file.hpp"
#include "io/frame_reader.hpp"

namespace ringlet::io {

using Header = std::map<std::string, std::string>;

std::unique_ptr<FrameReader> open_tiff(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_edf(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_cbf(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_npy(std::unique_ptr<InputFile> file);
std::unique_ptr<FrameReader> open_fit2d_mask(std::unique_ptr<InputFile> file);

/// What the readers of all formats but HDF5 share.
class ImageReader : public FrameReader {
 public:
  const FrameFileInfo& info() const final { return info_; }

 protected:
  ImageReader(std::unique_ptr<InputFile> file, std::string format);

  [[noreturn]] void fail(const std::string& cause) const;

  /// Adds the format's own compression to the file's packing in `info_`.
  void note_compression(const std::string& name);

  /// The header value `text` of `key` as a whole number.
  std::size_t whole_number(std::string_view key, std::string_view text) const;

  /// The size of `frames` frames. Fails if there are no pixels or absurdly many.
  std::size_t checked_bytes(DType dtype, Shape shape, std::size_t frames = 1) const;

  /// Fails if no compressor gets `bytes` into `stored`, so that a small file cannot ask for a
  /// huge allocation.
  void require_plausible(std::size_t bytes, std::size_t stored) const;

  std::unique_ptr<InputFile> file_;
  FrameFileInfo info_;
};

/// Puts elements that were stored in the given byte order into the machine's.
void to_native_order(std::span<std::byte> elements, DType dtype, bool big_endian);

/// Adds the "# Key value" lines that Dectris detectors write to `info.header`, and takes
/// `info.detector` and `info.saturation` from them.
void read_dectris_header(std::string_view text, FrameFileInfo& info);

/// Removes the text up to the first of `separators` from `text`, and returns it trimmed.
std::string_view take_until(std::string_view& text, std::string_view separators);

}  // namespace ringlet::io
