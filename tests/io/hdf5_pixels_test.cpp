// Which pixels hold a measurement, and what a master says must be done to them.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "io/hdf5_support.hpp"

namespace ringlet::testing {
namespace {

using Indices = std::vector<std::size_t>;

class Hdf5Pixels : public Hdf5Test {
 protected:
  /// The pixels of `count` rows from `first` on.
  static Indices band(std::size_t first, std::size_t count) {
    Indices pixels(count * columns);
    std::iota(pixels.begin(), pixels.end(), first * columns);
    return pixels;
  }

  /// Puts all of a source of `count` at `start` in a virtual dataset of `sizes`.
  static void place(hid_t properties, const Sizes& sizes, const Sizes& start, const Sizes& count,
                    const std::string& file, const char* dataset = "d") {
    const Handle target = space_of(sizes);
    H5Sselect_hyperslab(target, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
    ASSERT_GE(H5Pset_virtual(properties, target, file.c_str(), dataset, space_of(count)), 0);
  }

  static Handle creation() { return Handle(H5Pcreate(H5P_DATASET_CREATE)); }

  /// A master with three frames and whatever `add` puts in.
  template <class Add>
  std::unique_ptr<io::FrameReader> master_with(const Add& add) const {
    std::filesystem::remove(path_);
    {
      const Builder master(path_);
      master.stack("entry/data/data", 0, 3);
      add(master);
    }
    return open();
  }

  /// Four frames of two modules, a.h5 and b.h5, with two rows between them.
  void write_modules(const std::string& path, hsize_t frames_of_b) const {
    const Sizes sizes{4, 2 * rows + 2, columns};
    const Handle properties = creation();
    Builder(folder_ / "a.h5").stack("d", 1, 3);
    Builder(folder_ / "b.h5").stack("d", 5, frames_of_b);
    place(properties, sizes, {0, 0, 0}, {3, rows, columns}, "a.h5");
    place(properties, sizes, {0, rows + 2, 0}, {frames_of_b, rows, columns}, "b.h5");
    Builder(path).empty("d", sizes, properties);
  }

  const std::string in_detector_ = "entry/instrument/detector/";
};

TEST_F(Hdf5Pixels, WhatAVirtualDatasetDoesNotMapIsNoMeasurement) {
  write_modules(path_, 2);
  auto reader = open();
  EXPECT_EQ(marked(reader->gaps()), band(rows, 2));
  ASSERT_TRUE(reader->has_frame_masks());
  EXPECT_TRUE(reader->frame_mask(1).empty());
  EXPECT_EQ(marked(reader->frame_mask(2)), band(rows + 2, rows));
  EXPECT_EQ(read(*reader, 2)[0], images(3)[0]);
  EXPECT_EQ(read(*reader, 2).back(), 0);
  EXPECT_THROW(read(*reader, 3), io::MissingFrameError);

  std::filesystem::remove(folder_ / "a.h5");
  reader = open();
  EXPECT_EQ(marked(reader->frame_mask(1)), band(0, rows));
  EXPECT_TRUE(throws<io::MissingFrameError>([&] { read(*reader, 2); }, {"a.h5", "missing"}));
  EXPECT_NE(reader->notes().at(0).find("a.h5"), std::string::npos);

  // The last of its frames has storage, but was never written.
  Pixels aborted = images(1, 2);
  aborted.resize(3 * rows * columns);
  Builder(folder_ / "a.h5").array("d", {3, rows, columns}, aborted);
  EXPECT_TRUE(open()->frame_mask(1).empty());
  EXPECT_THROW(read(*open(), 2), io::MissingFrameError);
}

TEST_F(Hdf5Pixels, GapsShowThroughAnotherVirtualDataset) {
  write_modules(folder_ / "modules.h5", 2);
  {
    const Builder master(path_);
    const Sizes part{4, 2 * rows + 2, columns};
    const Handle twice = creation();
    const Handle lowered = creation();
    for (const hsize_t first : {0, 4}) {
      place(twice, {8, part[1], columns}, {first, 0, 0}, part, "modules.h5");
    }
    place(lowered, {4, part[1] + 1, columns}, {0, 1, 0}, part, "modules.h5");
    master.empty("twice", {8, part[1], columns}, twice);
    master.empty("lowered", {4, part[1] + 1, columns}, lowered);
  }
  const auto twice = open("twice");
  EXPECT_EQ(marked(twice->gaps()), band(rows, 2));
  EXPECT_TRUE(twice->frame_mask(5).empty());
  EXPECT_EQ(marked(twice->frame_mask(6)), band(rows + 2, rows));
  EXPECT_EQ(twice->data_files(),
            (std::vector{folder_ / "modules.h5", folder_ / "a.h5", folder_ / "b.h5"}));
  EXPECT_EQ(marked(open("lowered")->gaps()).size(), 3 * columns);
  EXPECT_EQ(marked(open("lowered")->frame_mask(2)), band(rows + 3, rows));
}

TEST_F(Hdf5Pixels, FramesThatAListOfIndicesPassesOverAreMissing) {
  {
    const Builder master(path_);
    master.stack("d", 1, 3);
    const Sizes sizes{5, rows, columns};
    const Handle target = space_of(sizes);
    H5Sselect_none(target);
    for (const hsize_t frame : {0, 1, 4}) {
      H5Sselect_hyperslab(target, H5S_SELECT_OR, Sizes{frame, 0, 0}.data(), nullptr,
                          Sizes{1, rows, columns}.data(), nullptr);
    }
    const Handle properties = creation();
    H5Pset_virtual(properties, target, ".", "d", space_of({3, rows, columns}));
    master.empty("entry/data/data", sizes, properties);
  }
  const auto reader = open();
  EXPECT_FALSE(reader->has_frame_masks());
  EXPECT_TRUE(reader->gaps().empty());
  EXPECT_EQ(read(*reader, 4), images(3));
  EXPECT_THROW(read(*reader, 2), io::MissingFrameError);
}

TEST_F(Hdf5Pixels, ASourceThatIsSpreadOverAListOfRowsIsChecked) {
  {
    const Builder master(path_);
    Pixels aborted(6 * columns);
    std::fill_n(aborted.begin(), 3 * columns, 9);
    master.array("d", {2, 3, columns}, aborted);
    const Sizes sizes{2, 5, columns};
    const Handle target = space_of(sizes);
    H5Sselect_none(target);
    for (const hsize_t row : {0, 1, 4}) {
      H5Sselect_hyperslab(target, H5S_SELECT_OR, Sizes{0, row, 0}.data(), nullptr,
                          Sizes{2, 1, columns}.data(), nullptr);
    }
    const Handle properties = creation();
    H5Pset_virtual(properties, target, ".", "d", space_of({2, 3, columns}));
    master.empty("entry/data/data", sizes, properties);
  }
  const auto reader = open();
  EXPECT_EQ(marked(reader->gaps()), band(2, 2));
  EXPECT_EQ(read(*reader, 0).back(), 9);
  EXPECT_THROW(read(*reader, 1), io::MissingFrameError);
}

TEST_F(Hdf5Pixels, MarkersOutlastAChangeOfType) {
  const Sizes one{1, rows, columns};
  Pixels narrow = images(0);
  narrow[7] = 65535;
  std::vector<std::int32_t> wide(rows * columns, 65535);
  wide[9] = -1;
  Builder(folder_ / "narrow.h5").array("d", one, narrow);
  Builder(folder_ / "wide.h5").array("d", one, wide);
  {
    const Builder master(path_);
    master.external("link", "narrow.h5", "d");
    const Handle view = creation();
    place(view, one, {0, 0, 0}, one, ".", "link");
    master.empty("view", one, view, H5T_NATIVE_INT64);
    const Handle mixed = creation();
    place(mixed, {2, rows, columns}, {0, 0, 0}, one, "narrow.h5");
    place(mixed, {2, rows, columns}, {1, 0, 0}, one, "wide.h5");
    master.empty("mixed", {2, rows, columns}, mixed, H5T_NATIVE_UINT32);
  }
  const auto view = open("view");
  EXPECT_EQ(view->info().dtype, DType::int64);
  EXPECT_EQ(view->info().stored_dtype, DType::uint16);
  EXPECT_FALSE(view->has_frame_masks());
  EXPECT_EQ(view->data_files(), std::vector{folder_ / "narrow.h5"});
  EXPECT_EQ(open("link")->data_files(), std::vector{folder_ / "narrow.h5"});

  const auto mixed = open("mixed");
  EXPECT_FALSE(mixed->info().stored_dtype);
  EXPECT_EQ(marked(mixed->frame_mask(0)), Indices{7});
  EXPECT_EQ(marked(mixed->frame_mask(1)), Indices{9});
}

TEST_F(Hdf5Pixels, AFullCounterIsAnOverload) {
  const auto saturation = [&](const char* name, double stated, double bits) {
    const auto reader = master_with([&](const Builder& master) {
      master.texts(in_detector_ + "description", {name});
      master.number(in_detector_ + "underload_value", -32767);
      if (stated > 0) master.number(in_detector_ + "saturation_value", stated);
      if (bits > 0) master.number(in_detector_ + "bit_depth_readout", bits);
    });
    EXPECT_EQ(reader->info().underload, -32767);
    return reader->info().saturation;
  };
  EXPECT_EQ(saturation("Lambda", 4095, 12), 4094);
  EXPECT_EQ(saturation("Lambda", 4095, 0), 4094);
  EXPECT_EQ(saturation("LAMBDA 2M", 0, 24), 16777214);
  EXPECT_EQ(saturation("Lambda", 3000, 12), 3000);
  EXPECT_EQ(saturation("camera", 16383, 14), 16382);
  EXPECT_EQ(saturation("Dectris Eiger 9M", 12440, 12), 12440);
  EXPECT_FALSE(saturation("Dectris Eiger 9M", 0, 12));
}

TEST_F(Hdf5Pixels, EachFrameMayHaveItsMask) {
  Pixels flags(3 * rows * columns);
  flags[4] = flags[rows * columns + 6] = 1;
  const auto reader = master_with([&](const Builder& master) {
    master.array(in_detector_ + "pixel_mask", {3, rows, columns}, flags);
    master.empty(in_detector_ + "pixel_mask_2", {0});
  });
  EXPECT_TRUE(reader->pixel_mask().empty());
  ASSERT_TRUE(reader->has_frame_masks());
  EXPECT_EQ(marked(reader->frame_mask(0)), Indices{4});
  EXPECT_EQ(marked(reader->frame_mask(1)), Indices{6});
  EXPECT_TRUE(reader->frame_mask(2).empty());
}

TEST_F(Hdf5Pixels, OfSeveralDetectorsTheOneThatLinksToTheFramesGivesTheMask) {
  Builder(folder_ / "b.h5").stack("d", 0, 1);
  {
    const Builder master(path_);
    master.external("entry/data/data", "b.h5", "d");
    for (const std::size_t pixel : {1, 2}) {
      const std::string name = pixel == 1 ? "a" : "b";
      Pixels flags(rows * columns);
      flags[pixel] = 1;
      master.array("entry/instrument/" + name + "/pixel_mask", {rows, columns}, flags);
      master.external("entry/instrument/" + name + "/data", name + ".h5", "d");
      master.attribute("entry/instrument/" + name, "NX_class", "NXdetector");
    }
  }
  EXPECT_EQ(marked(open()->pixel_mask()), Indices{2});
}

TEST_F(Hdf5Pixels, AWholeMaskIsCutToAStatedRegion) {
  Pixels flags(std::size_t{20} * 30);
  flags[0] = flags[3 * 30 + 7] = 1;
  const auto with_region = [&](const std::string& start, const std::string& size, int top) {
    return master_with([&](const Builder& master) {
      master.array(in_detector_ + "pixel_mask", {20, 30}, flags);
      master.array<int>(in_detector_ + "part/" + start, {2}, {top, top == 0 ? 0 : 5});
      master.array<hsize_t>(in_detector_ + "part/" + size, {2}, {rows, columns});
      if (start == "start") master.attribute(in_detector_ + "part", "NX_class", "NXregion");
    });
  };
  EXPECT_EQ(marked(with_region("start", "count", 2)->pixel_mask()), Indices{columns + 2});
  EXPECT_EQ(marked(with_region("data_origin", "data_size", 2)->pixel_mask()), Indices{columns + 2});
  EXPECT_THROW(with_region("data_origin", "data_size", 0)->pixel_mask(), io::UnusableMaskError);
  EXPECT_THROW(with_region("start", "count", 8)->pixel_mask(), io::UnusableMaskError);
  {
    const Builder master(path_);
    master.array(in_detector_ + "pixel_mask", {20, 30}, flags);
    master.array("whole", {1, 20, 30}, flags);
    const Handle source = space_of({1, 20, 30});
    const Sizes part{1, rows, columns};
    H5Sselect_hyperslab(source, H5S_SELECT_SET, Sizes{0, 2, 5}.data(), nullptr, part.data(),
                        nullptr);
    const Handle properties = creation();
    H5Pset_virtual(properties, space_of(part), ".", "whole", source);
    master.empty("entry/data/data", part, properties);
  }
  EXPECT_EQ(marked(open()->pixel_mask()), Indices{columns + 2});
}

TEST_F(Hdf5Pixels, AnUnusableMaskLeavesTheFramesReadable) {
  folder_.write("damaged.h5", "not HDF5");
  for (const char* file : {"absent.h5", "damaged.h5"}) {
    const auto reader = master_with(
        [&](const Builder& master) { master.external(in_detector_ + "pixel_mask", file, "m"); });
    EXPECT_EQ(read(*reader, 2), images(2));
    EXPECT_FALSE(reader->has_frame_masks());
    EXPECT_TRUE(throws<io::UnusableMaskError>([&] { reader->pixel_mask(); }, {path_, file}));
  }
  const auto reader = master_with([&](const Builder& master) {
    const Handle properties = creation();
    place(properties, {rows, columns}, {0, 0}, {rows, columns}, "absent.h5");
    master.empty(in_detector_ + "pixel_mask", {rows, columns}, properties);
  });
  EXPECT_TRUE(throws<io::UnusableMaskError>([&] { reader->pixel_mask(); }, {"absent.h5"}));
}

TEST_F(Hdf5Pixels, AFlatFieldThatWasNotAppliedIsPending) {
  const auto pending = [&](const std::string& flat, const std::string& flag, double applied,
                           float usual, float other) {
    std::vector<float> values(rows * columns, usual);
    values[3] = other;
    values[4] = 0;
    const auto reader = master_with([&](const Builder& master) {
      master.array(in_detector_ + flat, {rows, columns}, values);
      master.number(in_detector_ + flag, applied);
    });
    return reader->pending_flat();
  };
  const std::string legacy = "detectorSpecific/flatfield";
  const std::string flag = "flatfield_applied";
  for (const Frames& flat : {pending(legacy, "flatfield_correction_applied", 0, 1, 1.25F),
                             pending("threshold_1_channel/flatfield", flag, 0, 1, 1.25F)}) {
    ASSERT_FALSE(flat.empty());
    EXPECT_EQ(flat.values<float>()[2], 1);
    EXPECT_FLOAT_EQ(flat.values<float>()[3], 0.8F);
    EXPECT_TRUE(std::isnan(flat.values<float>()[4]));
  }
  EXPECT_TRUE(pending(legacy, flag, 1, 1, 1.25F).empty());
  EXPECT_TRUE(pending(legacy, "other", 0, 1, 1.25F).empty());
  EXPECT_TRUE(pending(legacy, flag, 0, 1, 1).empty());
  EXPECT_TRUE(pending("flatfield", flag, 0, NAN, NAN).empty());
  EXPECT_TRUE(throws<FileError>([&] { pending("flatfield", flag, 0, 1, 1.25F); },
                                {path_, "multiplied or divided"}));
  const auto lambda = master_with([&](const Builder& master) {
    master.texts(in_detector_ + "description", {"Lambda"});
    master.array(in_detector_ + "flatfield", {1, rows, columns}, images(0));
    master.number(in_detector_ + flag, 0);
  });
  EXPECT_EQ(lambda->pending_flat().values<float>()[4], 0.25F);
}

TEST_F(Hdf5Pixels, TheWavelengthIsFoundWhereverItIsBeyondDoubt) {
  const auto wavelength = [&](const std::string& name, double value, const std::string& units) {
    const auto reader = master_with([&](const Builder& master) {
      master.number("entry/instrument/" + name, value, units);
      if (name.starts_with("dcm")) {
        master.attribute("entry/instrument/dcm", "NX_class", "NXmonochromator");
      }
    });
    return reader->instrument().wavelength.value_or(0) * 1e10;
  };
  EXPECT_NEAR(wavelength("beam/incident_wavelength", 0.07, "nm"), 0.7, 1e-9);
  EXPECT_NEAR(wavelength("beam/incident_energy", 12398.42, "eV"), 1, 1e-6);
  EXPECT_NEAR(wavelength("dcm/energy", 24.79684, "keV"), 0.5, 1e-6);
  EXPECT_NEAR(wavelength("detector/detectorSpecific/photon_energy", 12398.42, ""), 1, 1e-6);
  EXPECT_EQ(wavelength("monochromator/energy", 12, ""), 0);
  EXPECT_EQ(wavelength("source/energy", 6000, "keV"), 0);
  EXPECT_EQ(wavelength("detector/collection/beam_energy", 12000, "eV"), 0);
}

TEST_F(Hdf5Pixels, ListsEveryFileThatIsLinkedTo) {
  {
    const Builder meta(folder_ / "meta.h5");
    meta.external("back", "./scan_master.h5", "/");
    meta.external("deep/down/mask", "absent.h5", "m");
    const Handle raw = creation();
    H5Pset_external(raw, (folder_ / "flat.raw").c_str(), 0, 4096);
    meta.empty("flat", {rows, columns}, raw);
  }
  const auto reader = master_with([&](const Builder& master) {
    master.external("entry/notes", "meta.h5", "/deep");
    master.soft("entry/loop", "/entry");
    const Handle properties = creation();
    H5Pset_virtual(properties, space_of({3}), "monitor.h5", "d", space_of({3}));
    master.empty("entry/i0", {3}, properties);
  });
  std::vector<std::string> files = reader->linked_files();
  std::ranges::sort(files);
  EXPECT_EQ(files, (std::vector{folder_ / "absent.h5", folder_ / "flat.raw", folder_ / "meta.h5",
                                folder_ / "monitor.h5"}));
  EXPECT_TRUE(reader->data_files().empty());
}

}  // namespace
}  // namespace ringlet::testing
