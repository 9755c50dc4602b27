#include "io/formats/checksum.hpp"

#include <string_view>

#include "io/codec/md5.hpp"

namespace ringlet::io {
namespace {

std::string to_base64(const Md5& digest) {
  constexpr std::string_view letters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t bit = 0; bit < 8 * digest.size(); bit += 6) {
    const std::size_t at = bit / 8;
    const unsigned pair = digest[at] * 256U + (at + 1 < digest.size() ? digest[at + 1] : 0U);
    text += letters[pair >> (10 - bit % 8) & 63U];
  }
  return text + "==";
}

}  // namespace

std::vector<bool> verify(std::span<const Checksum* const> checksums) {
  std::vector<std::shared_ptr<const Content>> contents;
  std::vector<std::size_t> sizes;
  for (const Checksum* checksum : checksums) {
    contents.push_back(checksum->file.open());
    sizes.push_back(checksum->size);
  }
  const std::vector<Md5> digests =
      md5(sizes, [&](std::size_t i, std::size_t offset, std::span<std::byte> bytes) {
        contents[i]->read(checksums[i]->offset + offset, bytes);
      });
  std::vector<bool> holds(checksums.size());
  for (std::size_t i = 0; i < holds.size(); ++i) {
    holds[i] = to_base64(digests[i]) == checksums[i]->base64;
  }
  return holds;
}

}  // namespace ringlet::io
