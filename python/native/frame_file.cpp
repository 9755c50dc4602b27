#include "frame_file.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "convert.hpp"
#include "core/parallel.hpp"
#include "io/frame_reader.hpp"

namespace ringlet::python {
namespace {

Frames read_frames(const io::FrameFile& file, const std::vector<std::size_t>& numbers) {
  Frames frames(file.info().dtype, file.info().shape, numbers.size());
  const std::size_t bytes = frames.view().frame_bytes();
  parallel_for(numbers.size(), [&](std::size_t i) {
    file.read_into(numbers[i], frames.bytes().subspan(i * bytes, bytes));
  });
  return frames;
}

nb::dict describe(const OpenFile& self) {
  const io::FrameFileInfo& info = self.info();
  nb::dict header;
  for (const auto& [key, value] : info.header) header[to_text(key)] = to_text(value);
  nb::list notes;
  for (const std::string& note : without_gil([&] { return self.file->reader().notes(); })) {
    notes.append(to_text(note));
  }
  nb::dict facts;
  facts["format"] = to_text(info.format);
  facts["compression"] = to_text(info.compression);
  facts["shape"] = nb::make_tuple(info.frames, info.shape.rows, info.shape.columns);
  facts["dtype"] = to_string(info.dtype);
  facts["header"] = header;
  facts["notes"] = notes;
  return facts;
}

}  // namespace

void bind_frame_file(nb::module_& module) {
  nb::class_<OpenFile>(module, "OpenFile")
      .def("describe", describe)
      .def("read",
           [](const OpenFile& self, const std::vector<std::size_t>& numbers) {
             return to_stack(without_gil([&] { return read_frames(*self.file, numbers); }));
           })
      .def("pixel_mask", [](const OpenFile& self) {
        return to_image(without_gil([&] { return self.file->pixel_mask(); }));
      });

  module.def("open_file", [](const nb::bytes& path) {
    return without_gil([name = from_bytes(path)] {
      return OpenFile{ForkSafe<io::FrameFile>(new io::FrameFile(name))};
    });
  });
}

}  // namespace ringlet::python
