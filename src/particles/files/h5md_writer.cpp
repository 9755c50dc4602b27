#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "io/output_file.hpp"
#include "particles/files/frame_writer.hpp"
#include "particles/files/restart.hpp"
#include "particles/run/simulation_state.hpp"
#include "particles/set/box.hpp"
#include "particles/set/transfer.hpp"
#include "ringlet/core/version.hpp"

namespace ringlet::particles::detail {
namespace {

namespace hdf5 = io::hdf5;
using hdf5::Writable;
using Sizes = std::vector<hsize_t>;

/// A dataset that grows by frames. A frame's first axis grows too, if later ones need it.
class Series {
 public:
  Series(const Writable& group, const char* name, std::string path, DType dtype, Sizes frame,
         const void* fill = nullptr)
      : path_(std::move(path)), dtype_(dtype), sizes_(std::move(frame)) {
    Sizes chunk = sizes_;
    Sizes most = sizes_;
    if (!chunk.empty()) {
      chunk[0] = std::clamp<hsize_t>(chunk[0], 1, 1 << 16);
      most[0] = H5S_UNLIMITED;
    }
    const hsize_t each = std::reduce(chunk.begin(), chunk.end(), hsize_t{1}, std::multiplies());
    chunk.insert(chunk.begin(), std::clamp<hsize_t>(4096 / each, 1, 128));
    most.insert(most.begin(), H5S_UNLIMITED);
    sizes_.insert(sizes_.begin(), 0);

    const auto axes = static_cast<int>(sizes_.size());
    const hdf5::Handle space(H5Screate_simple(axes, sizes_.data(), most.data()));
    const hdf5::Handle properties(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(properties, axes, chunk.data());
    if (fill != nullptr) H5Pset_fill_value(properties, hdf5::native_type(dtype), fill);
    dataset_ = hdf5::own(H5Dcreate2(group.id(), name, hdf5::native_type(dtype), space, H5P_DEFAULT,
                                    properties, H5P_DEFAULT),
                         path_, "write a dataset");
  }

  hid_t id() const { return dataset_; }

  void append(const void* values, hsize_t rows = 1) {
    Sizes corner(sizes_.size());
    corner[0] = sizes_[0]++;
    Sizes frame = sizes_;
    frame[0] = 1;
    if (sizes_.size() > 1) sizes_[1] = std::max(sizes_[1], frame[1] = rows);
    hdf5::check(H5Dset_extent(dataset_, sizes_.data()), path_, "write a frame");
    if (rows == 0) return;
    const hdf5::Handle stored(H5Dget_space(dataset_));
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, corner.data(), nullptr, frame.data(), nullptr);
    hdf5::check(H5Dwrite(dataset_, hdf5::native_type(dtype_), hdf5::space_of(frame), stored,
                         H5P_DEFAULT, values),
                path_, "write a frame");
  }

  void close() { dataset_.close(path_); }

 private:
  std::string path_;
  DType dtype_;
  Sizes sizes_;
  hdf5::Handle dataset_;
};

class H5mdWriter final : public FrameWriter {
 public:
  explicit H5mdWriter(const WriterOptions& options)
      : options_(options),
        file_(options.path, options.overwrite),
        root_(Writable::create_file(file_.temporary_path(), options.path)) {
    const hdf5::Lock lock;
    const Writable h5md = root_.group("h5md", "");
    const std::array<int, 2> specification{1, 1};
    set_attribute(h5md, "version", H5T_NATIVE_INT, {2}, specification.data());
    set_words(h5md.group("author", ""), "name", {"N/A"});
    const Writable creator = h5md.group("creator", "");
    set_words(creator, "name", {"Ringlet"});
    set_words(creator, "version", {std::string(version())});

    const Writable all = root_.group("particles", "").group("all", "");
    write_box(all.group("box", ""));
    const ParticleSet& particles = options.simulation.particles();
    for (const std::string& name : options.attributes) {
      Sizes frame{particles.size()};
      if (particles.components(name) > 1) frame.push_back(particles.components(name));
      const std::int64_t absent = -1;
      attributes_.push_back(element(all, name, particles[name].type().dtype, frame,
                                    name == "id" ? &absent : nullptr));
    }
  }

  void append() override {
    const Simulation& simulation = options_.simulation;
    SetState& set = state_of(simulation.particles());
    const Observables observed = simulation.observe();
    for (std::size_t k = 0; k < attributes_.size(); ++k) {
      const Attribute& attribute = set.at(options_.attributes[k]);
      const std::vector<std::byte> values = download(set, attribute, attribute.components);
      const hdf5::Lock lock;
      attributes_[k].append(values.data(), set.size);
    }
    const hdf5::Lock lock;
    if (observables_.empty() && !observed.empty()) {
      const Writable group = root_.group("observables", "");
      for (const auto& [name, values] : observed) {
        const Sizes frame = values.size() == 1 ? Sizes() : Sizes{values.size()};
        observables_.emplace(name, element(group, name, DType::float64, frame));
      }
    }
    for (const auto& [name, values] : observed) {
      observables_.at(name).append(values.data(), values.size());
    }
    steps_->append(&set.clock.step);
    times_->append(&set.clock.time);
    root_.require_sound();
  }

  void close() override {
    if (!Access::state(options_.simulation).is_unfinished())
      write_diagram(options_.simulation.diagram());
    write_restart(root_, options_.path, options_.simulation);
    close_file();
    file_.sync();
    file_.commit();
  }

  std::string salvage() override {
    const std::string kept = options_.path + ".partial";
    std::error_code failure;
    if (std::filesystem::exists(kept, failure) && !options_.overwrite) return {};
    close_file();
    std::filesystem::rename(file_.temporary_path(), kept, failure);
    return failure ? "" : kept;
  }

 private:
  void write_diagram(const Observables& columns) const {
    if (columns.empty()) return;
    const hdf5::Lock lock;
    const Writable group = root_.group("diagram", "");
    for (const auto& [name, values] : columns) {
      group.array(name, DType::float64, Sizes{values.size()}, values.data());
    }
  }

  void close_file() {
    const hdf5::Lock lock;
    for (Series& series : attributes_) series.close();
    for (auto& [name, series] : observables_) series.close();
    steps_->close();
    times_->close();
    root_.close();
  }

  void set_attribute(const Writable& node, const char* name, hid_t type, const Sizes& sizes,
                     const void* values) const {
    const hdf5::Handle attribute = hdf5::own(
        H5Acreate2(node.id(), name, type, hdf5::space_of(sizes), H5P_DEFAULT, H5P_DEFAULT),
        options_.path, "write an attribute");
    hdf5::check(H5Awrite(attribute, type, values), options_.path, "write an attribute");
  }

  /// H5MD's strings have a fixed length.
  void set_words(const Writable& node, const char* name,
                 const std::vector<std::string>& words) const {
    const std::size_t length = std::ranges::max(words, {}, &std::string::size).size() + 1;
    std::string letters;
    for (const std::string& word : words) letters.append(word).append(length - word.size(), '\0');
    set_attribute(node, name, hdf5::text_type(length),
                  words.size() == 1 ? Sizes() : Sizes{words.size()}, letters.data());
  }

  void write_box(const Writable& group) const {
    const Box& box = options_.simulation.box();
    const std::size_t dimensions = options_.simulation.particles().dimensions();
    std::vector<std::string> boundaries;
    boundaries.reserve(dimensions);
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      boundaries.emplace_back(box.periodic.at(axis) ? "periodic" : "none");
    }
    group.set_number("dimension", static_cast<int>(dimensions));
    set_words(group, "boundary", boundaries);
    group.array("edges", DType::float64, Sizes{dimensions}, lengths_of(box).data());
  }

  /// All elements share one list of steps and one of times.
  Series element(const Writable& parent, const std::string& name, DType dtype, const Sizes& frame,
                 const void* fill = nullptr) {
    const Writable group = parent.group(name, "");
    if (!steps_) {
      steps_.emplace(group, "step", options_.path, DType::int64, Sizes());
      times_.emplace(group, "time", options_.path, DType::float64, Sizes());
    } else {
      for (const auto& [link, series] :
           {std::pair("step", &*steps_), std::pair("time", &*times_)}) {
        hdf5::check(H5Olink(series->id(), group.id(), link, H5P_DEFAULT, H5P_DEFAULT),
                    options_.path, "write a link");
      }
    }
    return {group, "value", options_.path, dtype, frame, fill};
  }

  WriterOptions options_;
  io::OutputFile file_;
  Writable root_;
  std::optional<Series> steps_;
  std::optional<Series> times_;
  std::vector<Series> attributes_;
  std::map<std::string, Series> observables_;
};

}  // namespace

std::unique_ptr<FrameWriter> h5md_writer(const WriterOptions& options) {
  return std::make_unique<H5mdWriter>(options);
}

}  // namespace ringlet::particles::detail
