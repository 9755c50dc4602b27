#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <exception>
#include <memory>
#include <string>

#include "io/formats/input_file.hpp"
#include "io/formats/tiff_directory.hpp"

namespace ringlet::io {

/// libtiff on an InputFile, for one thread. libtiff's messages become exceptions instead of going
/// to stderr.
class TiffHandle {
 public:
  /// What libtiff sees of a directory: all, or what frames need, so that no other tag can be in the
  /// way.
  enum class Tags { all, needed };

  /// Opens the page whose directory lies at this offset, or with 0 the first.
  explicit TiffHandle(const InputFile& file, Tags tags = Tags::all, std::size_t directory = 0);
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;

  TIFF* get() const { return tiff_.get(); }
  const Content& content() const { return *content_; }

  /// Throws FileError unless `succeeded`. Also throws if libtiff has read past the end of the
  /// file, which it would forgive in a tag or in the link to the next page.
  void check(bool succeeded) const;

  /// Goes on to the next page, unless this is the last. It needs Tags::needed.
  bool next_page();

  /// A tag of the current page.
  template <class T>
  T field(std::uint32_t tag, T otherwise) const {
    TIFFGetField(get(), tag, &otherwise);
    return otherwise;
  }

 private:
  static tmsize_t read(thandle_t handle, void* target, tmsize_t count);
  static toff_t seek(thandle_t handle, toff_t offset, int origin);
  static int note_error(TIFF* tiff, void* handle, const char* module, const char* format,
                        va_list arguments);

  std::string path_;
  std::shared_ptr<const Content> content_;
  std::string shown_header_;  // what libtiff sees in place of the file's first bytes
  TiffDirectory shown_directory_;
  std::size_t position_ = 0;
  std::string message_ = "unreadable";
  std::exception_ptr read_error_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace ringlet::io
