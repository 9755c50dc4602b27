#include "io/hdf5/hdf5_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/limits.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "core/visit.hpp"
#include "io/hdf5/master.hpp"
#include "io/hdf5/safe_reading.hpp"
#include "io/hdf5/series.hpp"
#include "io/hdf5/stack.hpp"

namespace ringlet::io::hdf5 {
namespace {

constexpr std::size_t stacks_kept = 32;  // each holds one descriptor
constexpr std::size_t longest_series = 1 << 24;

/// Throws MissingFrameError, ending in `consequence`, unless `node` exists.
Node existing(Node node, std::string_view consequence) {
  if (node.exists()) return node;
  const std::string what =
      node.file_is_missing() ? "the file" : "the dataset " + printable(node.address().path);
  throw MissingFrameError(node.address().file, fmt::format("{} is missing{}", what, consequence));
}

/// A data file that cannot be opened, as a crashed acquisition leaves one, counts as missing.
Node open_data(const Address& address, const std::string& consequence) {
  std::optional<Node> node;
  try {
    node = Node::open(address);
  } catch (const LibraryLimitError&) {
    throw;
  } catch (const FileError& error) {
    const std::string cause = std::string(error.what()).substr(error.path().size() + 2);
    throw MissingFrameError(error.path(), cause + consequence);
  }
  return existing(std::move(*node), consequence);
}

/// Refuses a dataset for which libhdf5 would make up fill values.
void require_written(const Node& node) {
  const std::string& file = node.address().file;
  const Handle properties =
      own(H5Dget_create_plist(node.id()), file, "read " + node.address().path);
  const std::vector<hsize_t> sizes = node.dimensions();
  bool written = true;
  if (node.layout() == H5D_VIRTUAL) {
    for (const Mapping& mapping : read_mappings(properties, {1, 1, 1, 1}, file)) {
      existing(Node::open(mapping.address_for({}, file)),
               "; it is a source of " + printable(node.address().path));
    }
  } else if (node.layout() == H5D_CHUNKED) {
    std::vector<hsize_t> chunk(sizes.size(), 1);
    H5Pget_chunk(properties, static_cast<int>(chunk.size()), chunk.data());
    hsize_t needed = 1;
    hsize_t stored = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) needed *= divide_up(sizes[i], chunk[i]);
    H5Dget_num_chunks(node.id(), Handle(H5Dget_space(node.id())), &stored);
    written = stored >= needed;
  } else {
    written = H5Dget_storage_size(node.id()) > 0;
  }
  if (!written) throw FileError(file, printable(node.address().path) + " was not written in full");
}

/// A table will do if its rows have `line_frames` values, as for a mesh scan.
std::vector<double> series_in(const Node& node, std::size_t limit, std::size_t line_frames = 1) {
  const std::string& file = node.address().file;
  const std::string name = printable(node.address().path);
  if (node.file_is_missing()) throw FileError(file, "the file is missing; it should hold " + name);
  if (!node.is_dataset()) throw FileError(file, "there is no dataset " + name);
  const std::vector<hsize_t> sizes = node.dimensions();
  std::vector<double> values;
  if (std::ranges::count_if(sizes, [](hsize_t size) { return size != 1; }) <= 1 ||
      (sizes.size() == 2 && sizes[1] == line_frames)) {
    require_written(node);
    values = node.numbers(nullptr, limit);
  }
  if (values.empty()) throw FileError(file, name + " is not a list of numbers, one for each frame");
  return values;
}

/// NXmx rejects a pixel on the low 16 bits; the others only describe it.
void add_to_mask(const FrameView& flags, std::span<std::uint8_t> mask) {
  visit_dtype(flags.dtype(), [&]<class T>() {
    const T* values = flags.values<T>().data();
    std::uint8_t* bad = mask.data();
    for (std::size_t i = 0, size = mask.size(); i < size; ++i) {
      if constexpr (std::is_integral_v<T>) {
        bad[i] |= static_cast<std::uint16_t>(values[i]) != 0;
      } else {
        bad[i] |= values[i] != 0;
      }
    }
  });
}

class Reader final : public FrameReader {
 public:
  Reader(const std::string& path, const std::string& dataset);

  const FrameFileInfo& info() const override { return info_; }

  void read(std::size_t frame, std::span<std::byte> pixels) const override {
    const Located found = locate(frame);
    found.stack->read(found.plane, pixels, frame, slabs_);
  }

  std::optional<StoredChunk> stored_chunk(std::size_t frame) const override {
    const Located found = locate(frame);
    return found.stack->stored_chunk(found.plane, frame);
  }

  Frames pixel_mask() const override;
  std::optional<std::vector<double>> read_series(const std::string& dataset) const override;
  std::vector<std::string> data_files() const override;
  std::vector<std::string> notes() const override { return notes_; }

  bool has_gaps() const override {
    const auto is_short = [](const Segment& segment) { return segment.stored < segment.frames; };
    return std::ranges::any_of(segments_, is_short) || !missing_files().empty();
  }

  /// What a master says holds for each of its frames.
  std::optional<Header> frame_header(std::size_t /*frame*/) const override { return info_.header; }

  Instrument instrument() const override {
    if (detector_.empty()) return {};
    const Lock lock;
    return read_instrument(root_.at(detector_), channel_name_);
  }

 private:
  struct Located {
    std::shared_ptr<const Stack> stack;
    Plane plane;
  };

  static Node open_root(const std::string& path);
  void describe_without_data();
  void choose_channel(const Node& group, const std::string& wanted);
  std::shared_ptr<const Stack> stack_at(const Address& address, std::size_t frame) const;
  Located locate(std::size_t frame) const;
  Located resolve(Located start, std::size_t frame) const {
    std::size_t sources = 0;
    return resolve(std::move(start), frame, 0, sources);
  }
  Located resolve(Located start, std::size_t frame, int depth, std::size_t& sources) const;

  Node root_;
  std::string detector_;
  std::vector<Segment> segments_;
  FrameFileInfo info_;
  std::vector<std::string> notes_;
  std::size_t line_frames_ = 1;  // along the second axis of a mesh scan
  std::size_t channels_ = 1;
  std::size_t channel_ = 0;
  std::string channel_name_;
  Recent<Address, Stack> stacks_;
  SlabCache slabs_;
};

Node Reader::open_root(const std::string& path) {
  const Lock lock;
  Node root = Node::open({path, "/"});
  if (!root.exists()) throw FileError(path, "no such file");
  return root;
}

Reader::Reader(const std::string& path, const std::string& dataset) : root_(open_root(path)) {
  FramePlace place;
  std::string channel;
  bool has_channels = false;
  std::optional<std::size_t> expected;
  {
    const Lock lock;
    std::string where = child_path("/", dataset);
    if (const std::size_t mark = where.rfind('#');
        mark != std::string::npos && !root_.at(where).exists()) {
      channel = where.substr(mark + 1);
      where.resize(mark);
    }
    while (where.size() > 1 && where.ends_with('/')) where.pop_back();
    place = find_frames(root_, where);
    detector_ = find_detector(root_, place);
    if (!detector_.empty()) {
      const Node detector = root_.at(detector_);
      info_.detector = detector.at("description").text();
      info_.header = read_header(detector);
      // One numbered link that was asked for by name is not the whole scan.
      const bool whole =
          child_path(place.group, place.links[0]) != where || place.links[0] == "data";
      if (whole) expected = expected_frames(detector);
    }
    Series series = number_frames(root_, place, expected, !channel.empty());
    segments_ = std::move(series.segments);
    has_channels = series.has_channels;
  }
  info_.format = "HDF5";
  info_.dataset = place.links.size() > 1 ? place.group : child_path(place.group, place.links[0]);
  info_.frames = segments_.back().first + segments_.back().frames;

  const auto first = std::ranges::find_if(segments_, &Segment::opened);
  std::shared_ptr<const Stack> stack;
  if (first == segments_.end()) {
    describe_without_data();
  } else {
    stack = stack_at(first->address, first->first);
    info_.shape = stack->shape();
    info_.dtype = stack->dtype();
    info_.compression = stack->compression();
    (has_channels ? channels_ : line_frames_) = stack->extent()[1];
  }
  if (info_.frames == 0 || channels_ == 0 || line_frames_ == 0) {
    throw FileError(path, printable(info_.dataset) + " holds no frames");
  }
  if (expected && info_.frames < *expected) {
    notes_.push_back(fmt::format("holds {} of the {} frames that nimages and ntrigger announce",
                                 info_.frames, *expected));
  }
  if (has_channels) {
    const Lock lock;
    choose_channel(root_.at(place.group), channel);
  }
  info_.saturation = instrument().saturation;
  if (stack && stack->is_virtual()) {
    try {
      info_.compression = locate(0).stack->compression();
    } catch (const FileError&) {
      info_.compression = "unknown";  // the error comes again when that frame is read
    }
  }
}

/// A master whose data files are all absent can still be described.
void Reader::describe_without_data() {
  const Lock lock;
  const auto count = [&](const char* name) {
    if (detector_.empty()) return std::size_t{0};
    return to_count(root_.at(child_path(detector_, name)).number()).value_or(0);
  };
  info_.shape = {count("detectorSpecific/y_pixels_in_detector"),
                 count("detectorSpecific/x_pixels_in_detector")};
  const std::size_t bits = count("bit_depth_image");
  const auto [narrow, wide] = std::minmax(info_.shape.rows, info_.shape.columns);
  if (narrow == 0 || wide > 1 << 15 || (bits != 8 && bits != 16 && bits != 32)) {
    existing(Node::open(segments_[0].address), ", like all of the scan's data");
  }
  info_.dtype = bits == 8 ? DType::uint8 : bits == 16 ? DType::uint16 : DType::uint32;
  limits::require_frame(root_.address().file, info_.shape, info_.dtype, file_bytes(root_));
}

void Reader::choose_channel(const Node& group, const std::string& wanted) {
  std::vector<std::string> names = group.at("channel").texts();
  if (names.size() != channels_) names.clear();
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  if (const auto named = std::ranges::find(names, wanted); named != names.end()) {
    channel_ = named - names.begin();
  } else if (!wanted.empty()) {
    channel_ = to_count(parse_number(wanted)).value_or(channels_);
  }
  if (channel_ >= channels_) {
    throw FileError(root_.address().file,
                    fmt::format("{} has no channel \"{}\"; choose from 0 to {}{}",
                                printable(info_.dataset), printable(wanted), channels_ - 1,
                                list.empty() ? "" : " or " + printable(list)));
  }
  if (!names.empty()) channel_name_ = names[channel_];
  info_.header["channel"] = names.empty() ? std::to_string(channel_) : channel_name_;
  info_.header["channels"] = names.empty() ? std::to_string(channels_) : list;
  if (wanted.empty() && channels_ > 1) {
    notes_.push_back(fmt::format(
        "has {} channels, and the first, {}, was used; add ::#{} to its name for the second",
        channels_, info_.header["channel"], names.empty() ? "1" : names[1]));
  }
}

std::shared_ptr<const Stack> Reader::stack_at(const Address& address, std::size_t frame) const {
  return stacks_.get(address, stacks_kept, [&] {
    const Lock lock;
    return std::make_shared<Stack>(open_data(
        address,
        fmt::format("; it should hold frame {} of {}", frame, printable(root_.address().file))));
  });
}

Reader::Located Reader::locate(std::size_t frame) const {
  if (frame >= info_.frames) {
    throw ArgumentError(fmt::format("there is no frame {} among {}", frame, info_.frames));
  }
  const Segment& segment = *(std::ranges::upper_bound(segments_, frame, {}, &Segment::first) - 1);
  if (segment.files > 1) {
    throw MissingFrameError(segment.address.file,
                            fmt::format("this data file and the next {} are missing or cut short; "
                                        "one should hold frame {} of {}",
                                        segment.files - 1, frame, printable(root_.address().file)));
  }
  auto stack = stack_at(segment.address, frame);
  // A file may have appeared, or been replaced, since the frames were counted.
  if (stack->shape() != info_.shape || stack->dtype() != info_.dtype ||
      stack->extent()[1] != channels_ * line_frames_ ||
      (!segment.opened && stack->extent()[0] * line_frames_ > segment.frames)) {
    throw FileError(segment.address.file, "it does not fit the scan as that was when opened");
  }
  const std::size_t index = frame - segment.first;
  const Plane plane{index / line_frames_, index % line_frames_ + channel_};
  return resolve({std::move(stack), plane}, frame);
}

/// Looks behind a virtual dataset. The result is the source if that holds the very same image.
/// Otherwise it is `start`, for libhdf5 to put together from sources that are known to be there.
Reader::Located Reader::resolve(Located start, std::size_t frame, int depth,
                                std::size_t& sources) const {
  const Stack& stack = *start.stack;
  if (!stack.is_virtual()) return start;
  const std::string& file = stack.address().file;
  if (depth == limits::virtual_nesting) refuse_virtual_nesting(stack.address());
  const std::vector<const Mapping*> covering = stack.covering(start.plane);
  if ((sources += covering.size()) > limits::file_parts) refuse_virtual_sources(stack.address());
  if (covering.empty()) {
    throw MissingFrameError(file, fmt::format("the virtual dataset {} has no source for frame {}",
                                              printable(stack.address().path), frame));
  }
  for (const Mapping* mapping : covering) {
    auto source = stack_at(mapping->address_for(start.plane, file), frame);
    const std::optional<Plane> plane = mapping->source_plane(start.plane, source->extent());
    if (!plane) continue;
    const bool same = covering.size() == 1 && source->shape() == stack.shape() &&
                      source->dtype() == stack.dtype() &&
                      mapping->target.takes_whole(stack.shape());
    Located found = resolve({std::move(source), *plane}, frame, depth + 1, sources);
    if (same) return found;
    found.stack->require_readable(found.plane, frame);
  }
  return start;
}

Frames Reader::pixel_mask() const {
  if (detector_.empty()) return {};
  std::vector<Node> nodes;
  {
    const Lock lock;
    nodes = find_masks(root_.at(detector_), channel_name_);
  }
  if (nodes.empty()) return {};
  Frames mask(DType::uint8, info_.shape);
  std::ranges::fill(mask.bytes(), std::byte{0});
  for (Node& node : nodes) {
    const auto stack =
        std::make_shared<const Stack>(existing(std::move(node), "; it should hold the pixel mask"));
    const Extent& extent = stack->extent();
    const bool per_channel = channels_ > 1 && extent[0] == channels_;
    if (stack->shape() != info_.shape || extent[1] != 1 || (extent[0] != 1 && !per_channel)) {
      throw FileError(stack->address().file,
                      fmt::format("the mask {} is {} of {}, not one image of {} like the frames",
                                  printable(stack->address().path), extent[0] * extent[1],
                                  to_string(stack->shape()), to_string(info_.shape)));
    }
    const Located found = resolve({stack, {per_channel ? channel_ : 0}}, 0);
    Frames flags(stack->dtype(), info_.shape);
    try {
      found.stack->read(found.plane, flags.bytes(), 0, slabs_);
    } catch (const MissingFrameError&) {
      // Writers leave out the chunks of a mask that hold only the fill value.
      found.stack->read_through_library(found.plane, flags.bytes(), 0);
    }
    add_to_mask(flags, mask.values<std::uint8_t>());
  }
  return mask;
}

std::optional<std::vector<double>> Reader::read_series(const std::string& dataset) const {
  const Lock lock;
  return series_in(root_.at(dataset), std::max(2 * info_.frames, longest_series), line_frames_);
}

std::vector<std::string> Reader::data_files() const {
  std::vector<std::string> files;
  std::set<std::string> seen{root_.address().file};
  const auto add = [&](const std::string& file) {
    if (seen.insert(file).second) files.push_back(file);
  };
  for (const Segment& segment : segments_) {
    add(segment.address.file);
    if (!segment.is_virtual) continue;
    const auto stack = stack_at(segment.address, segment.first);
    for (const Mapping& mapping : stack->mappings()) {
      if (channels_ > 1 && !mapping.covers({mapping.target.axes[0].start, channel_})) continue;
      mapping.visit_sources(stack->extent()[0], stack->address().file, [&](const Address& source) {
        add(source.file);
        std::error_code error;
        return std::filesystem::exists(source.file, error);
      });
    }
  }
  return files;
}

}  // namespace
}  // namespace ringlet::io::hdf5

namespace ringlet::io {

std::unique_ptr<FrameReader> open_hdf5(const std::string& path, const std::string& dataset) {
  return std::make_unique<hdf5::Reader>(path, dataset);
}

std::vector<double> read_hdf5_series(const std::string& path, const std::string& dataset) {
  const hdf5::Lock lock;
  const hdf5::Node node = hdf5::Node::open({path, hdf5::child_path("/", dataset)});
  return hdf5::series_in(node, hdf5::longest_series);
}

bool holds_patterns(const std::string& path) {
  const hdf5::Lock lock;
  try {
    const hdf5::Node root = hdf5::Node::open({path, "/"});
    return root.at("entry/definition").text().starts_with("NXazint") ||
           (root.text("creator") == "Ringlet" && root.at("entry/reduction").exists());
  } catch (const FileError&) {
    return false;
  }
}

}  // namespace ringlet::io
