#include "io/formats/decompress.hpp"

#include <bzlib.h>
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <optional>
#include <vector>

#include "io/frame_reader.hpp"

namespace ringlet::io {
namespace {

enum class Progress { more, end, damaged };

// Both decoders move the starts of `in` and `out` past what they have used.
template <int WindowBits>
class ZlibStream {
 public:
  ZlibStream() {
    if (inflateInit2(&stream_, WindowBits) != Z_OK) throw std::bad_alloc();
  }
  ~ZlibStream() { inflateEnd(&stream_); }
  ZlibStream(const ZlibStream&) = delete;
  ZlibStream& operator=(const ZlibStream&) = delete;

  Progress step(std::span<char>& in, std::span<char>& out) {
    stream_.next_in = reinterpret_cast<Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    in = in.last(stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status == Z_STREAM_END) return Progress::end;
    return status == Z_OK || status == Z_BUF_ERROR ? Progress::more : Progress::damaged;
  }

 private:
  z_stream stream_{};
};

using GzipStream = ZlibStream<MAX_WBITS + 32>;  // with either header, gzip or zlib
using DeflateStream = ZlibStream<-MAX_WBITS>;

class Bzip2Stream {
 public:
  Bzip2Stream() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2Stream() { BZ2_bzDecompressEnd(&stream_); }
  Bzip2Stream(const Bzip2Stream&) = delete;
  Bzip2Stream& operator=(const Bzip2Stream&) = delete;

  Progress step(std::span<char>& in, std::span<char>& out) {
    stream_.next_in = in.data();
    stream_.avail_in = static_cast<unsigned>(in.size());
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<unsigned>(out.size());
    const int status = BZ2_bzDecompress(&stream_);
    in = in.last(stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status == BZ_STREAM_END) return Progress::end;
    return status == BZ_OK ? Progress::more : Progress::damaged;
  }

 private:
  bz_stream stream_{};
};

template <class Stream>
std::string run(const std::string& path, const std::string& name,
                const std::function<std::span<char>()>& next_input, std::size_t limit) {
  std::string result;
  std::vector<char> block(std::min<std::size_t>(limit, 1U << 18U));
  std::optional<Stream> stream(std::in_place);
  std::span<char> in;
  while (result.size() < limit) {
    if (in.empty()) in = next_input();
    const bool exhausted = in.empty();
    if (!stream) {
      if (exhausted) break;
      // Zeros between or after the streams are padding.
      while (!in.empty() && in.front() == 0) in = in.subspan(1);
      if (in.empty()) continue;
      stream.emplace();
    }
    std::span<char> out(block.data(), std::min(block.size(), limit - result.size()));
    const Progress progress = stream->step(in, out);
    const auto produced = static_cast<std::size_t>(out.data() - block.data());
    result.append(block.data(), produced);
    if (progress == Progress::end) {
      stream.reset();
    } else if (progress == Progress::damaged) {
      throw FileError(path, fmt::format("is damaged: its {} data fails its checks", name));
    } else if (exhausted && produced == 0) {
      throw MissingFrameError(path, fmt::format("is truncated: its {} data ends early", name));
    }
  }
  return result;
}

}  // namespace

Packing packing_of(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) return Packing::gzip;
  const bool has_level = head.size() > 3 && head[3] >= '1' && head[3] <= '9';
  return head.starts_with("BZh") && has_level ? Packing::bzip2 : Packing::none;
}

std::string to_string(Packing packing) {
  if (packing == Packing::deflate) return "deflate";
  return packing == Packing::gzip ? "gzip" : packing == Packing::bzip2 ? "bzip2" : "";
}

std::string decompress(const std::string& path, Packing packing,
                       const std::function<std::span<char>()>& next_input, std::size_t limit) {
  if (packing == Packing::deflate) return run<DeflateStream>(path, "deflate", next_input, limit);
  return packing == Packing::bzip2 ? run<Bzip2Stream>(path, "bzip2", next_input, limit)
                                   : run<GzipStream>(path, "gzip", next_input, limit);
}

}  // namespace ringlet::io
