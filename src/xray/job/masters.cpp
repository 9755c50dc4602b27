#include "xray/job/masters.hpp"

#include <fmt/core.h>

#include "io/frame_reader.hpp"
#include "xray/integrate/file_images.hpp"
#include "xray/job/file_geometry.hpp"
#include "xray/plan/mask.hpp"

namespace ringlet::xray {
namespace {

Geometry own_geometry(const io::FrameFile& file) {
  return geometry_of(file.name(), file.info(), file.reader().instrument());
}

void require_same_geometry(const io::FrameFile& file, const io::FrameFile& first,
                           const Geometry& of_first) {
  if (own_geometry(file) == of_first) return;
  throw FileError(file.name(), fmt::format("its geometry differs from that of {}; integrate them "
                                           "separately, or give one for all with --poni",
                                           first.name()));
}

FileImages images_of(const io::FrameFile& file, const JobOptions& options) {
  const bool has_flat = !options.flats.empty() || !options.images.flat.empty();
  if (has_flat && !options.force_flat && file.reader().instrument().flatfield_applied == true) {
    throw FileError(file.name(),
                    "the detector has already applied a flat field; leave out --flat, or pass "
                    "--force-flat if yours was measured on corrected frames");
  }
  return {*file.pixel_info(), !options.masks.empty() || !options.images.masks.empty(), has_flat};
}

void add_file_notes(std::vector<std::string> notes, Setup& setup) {
  if (constexpr std::size_t most = 4; notes.size() > most + 1) {
    notes[most] = fmt::format("{} more such notes concern other inputs", notes.size() - most);
    notes.resize(most + 1);
  }
  setup.notes.insert(setup.notes.end(), notes.begin(), notes.end());
}

}  // namespace

void heed_masters(const JobOptions& options, const Inputs& inputs, Setup& setup) {
  const io::FrameFile first = inputs.first_file();
  const FileImages of_first = images_of(first, options);
  setup.file_mask = merge_masks(view_or_empty(of_first.mask), {});
  if (of_first.flat) setup.flat = Frames(of_first.flat->view());
  // As the file states it, since the options may have changed the setup's.
  std::optional<Geometry> geometry;
  if (options.takes_geometry_from_inputs()) geometry = own_geometry(first);
  bool masks_differ = false;
  std::vector<std::string> notes;
  for (const std::size_t index : inputs.selected_entries()) {
    const Inputs::Entry& entry = inputs.entries()[index];
    const bool is_first = index == inputs.selected_entries().front();
    FileImages images = is_first ? of_first : FileImages();
    if (entry.hdf5 || is_first || geometry) {
      const io::FrameFile file = inputs.open(index);
      for (const std::string& note : file.reader().notes()) {
        notes.push_back(fmt::format("{} {}", entry.name, note));
      }
      if (!is_first && geometry) require_same_geometry(file, first, *geometry);
      check_wavelength(options, setup, file);
      if (!is_first) images = images_of(file, options);
    }
    if (!same_image(view_or_empty(images.flat), view_or_empty(of_first.flat))) {
      throw FileError(entry.name,
                      fmt::format("needs another flat field than {}; integrate them separately, or "
                                  "give one for all with --flat",
                                  first.name()));
    }
    if (!same_image(view_or_empty(images.mask), view_or_empty(of_first.mask))) {
      masks_differ = true;
      setup.file_mask = merge_masks(setup.file_mask, view_or_empty(images.mask));
    }
  }
  setup.mask = Frames(setup.file_mask.view());
  add_file_notes(std::move(notes), setup);
  if (masks_differ) {
    setup.notes.emplace_back(
        "the inputs' pixel masks differ; a pixel that any of them masks is left out of all frames");
  }
}

}  // namespace ringlet::xray
