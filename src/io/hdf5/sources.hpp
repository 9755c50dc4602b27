#pragma once

#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/hdf5/stack.hpp"

namespace ringlet::io::hdf5 {

/// One image of an open dataset.
struct Located {
  std::shared_ptr<const Stack> stack;
  Plane plane;
};

/// What one mapping gives to an image of a virtual dataset.
struct Piece {
  const Mapping* mapping;
  std::optional<Located> source;  ///< nothing if the mapping does not go from image to image
};

/// Throws MissingFrameError, ending in `consequence`, unless `node` exists.
Node existing(Node node, std::string_view consequence);

/// The datasets behind one input, of which a few are open at a time. It refuses a file that has
/// changed since it was first seen. Call it without the lock, from any thread. Each `frame`
/// argument is the number by which errors name the image.
class Sources {
 public:
  /// `root` must outlive this.
  explicit Sources(const Node& root);

  /// Says that the second of four axes counts channels, of which any may be blank.
  void expect_channels() { has_channels_ = true; }

  /// Notes the present state of `file`, if it exists.
  void watch(const std::string& file) const;

  /// Throws MissingFrameError if the dataset is absent or its file cannot be opened.
  std::shared_ptr<const Stack> at(const Address& address, std::size_t frame) const;

  /// Looks behind a virtual dataset. The result is the source if that holds the very same image.
  /// Otherwise it is `start`, for libhdf5 to put together. Throws MissingFrameError if no source
  /// gives anything.
  Located resolve(Located start, std::size_t frame) const;

  /// The pieces of an image of a virtual dataset, without those that are lost or never written.
  std::vector<Piece> pieces(const Located& image, std::size_t frame) const;

  /// These take what resolve() gave.
  void read(const Located& image, std::span<std::byte> pixels, std::size_t frame) const;
  std::optional<StoredChunk> stored_chunk(const Located& image, std::size_t frame) const;

  /// Reads a mask or flat field. Writers leave out those of its chunks that hold only the fill
  /// value, but it must have all its files.
  Frames read_correction(const Address& address, Plane plane) const;

 private:
  /// Bounds the work that virtual datasets within each other may ask for.
  struct Descent {
    int depth = 0;
    std::size_t& sources;
  };

  std::shared_ptr<const FileWatch> watch_of(const std::string& file) const;
  std::shared_ptr<const Stack> open(const Address& address, const std::string& consequence) const;
  std::shared_ptr<const Stack> module_at(const Address& address, std::size_t frame) const;
  Located resolve(Located start, std::size_t frame, Descent descent) const;
  std::vector<Piece> pieces(const Located& image, std::size_t frame, Descent descent) const;
  std::vector<Box> boxes_left(const Located& image, std::size_t frame) const;
  void require_files(const Located& image, Descent descent) const;
  void require_before_blank_end(const Located& image, std::size_t frame) const;
  template <class Read>
  void watching(const Stack& stack, const Read& read) const;

  const Node& root_;
  std::string master_;
  std::shared_ptr<const SharedFile> master_file_;
  std::shared_ptr<const FileWatch> master_watch_;
  bool has_channels_ = false;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const FileWatch>> watches_;
  mutable std::map<Address, std::exception_ptr> lost_modules_;
  Recent<Address, Stack> stacks_;
  SlabCache slabs_;
};

}  // namespace ringlet::io::hdf5
