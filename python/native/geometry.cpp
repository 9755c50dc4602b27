#include "ringlet/xray/geometry.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "convert.hpp"
#include "fork_guard.hpp"
#include "io/output_file.hpp"
#include "xray/geometry/detector_config.hpp"
#include "xray/geometry/models.hpp"
#include "xray/geometry/validate.hpp"
#include "xray/plan/pixel_images.hpp"
#include "xray/plan/unit_traits.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using xray::Detector;
using xray::Geometry;

using Indices = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void bind_detector(nb::module_& module) {
  nb::class_<Detector>(module, "Detector")
      .def_ro("name", &Detector::name)
      .def_ro("pixel1", &Detector::pixel1)
      .def_ro("pixel2", &Detector::pixel2)
      .def_prop_ro("shape",
                   [](const Detector& self) {
                     return self.shape.size() > 0 ? std::optional(to_pair(self.shape))
                                                  : std::nullopt;
                   })
      .def_prop_ro("binning", [](const Detector& self) { return to_pair(binning_of(self)); })
      .def_prop_ro("config", [](const Detector& self) { return to_json(config_of(self)); })
      .def_prop_ro("markers",
                   [](const Detector& self) -> std::optional<std::pair<double, double>> {
                     const std::optional<Dummy> markers = negative_markers(self);
                     if (!markers) return {};
                     return std::pair(markers->value, markers->tolerance);
                   })
      .def("fitted", [](const Detector& self,
                        const Pair& shape) { return with_frame_shape(self, to_shape(shape)); })
      .def("gaps", [](const Detector& self) { return to_image(gap_mask(self)); });

  module.def("detector_names", xray::detector_names);
  module.def("model_name", [](const std::string& name) {
    return xray::is_unnamed(name) ? std::nullopt : std::optional(xray::find_detector(name).name);
  });
  module.def("configure_detector", [](const std::string& name, const std::string& config) {
    return xray::configure_detector(name, xray::parse_detector_config(config));
  });
}

void bind_pixel_images(nb::class_<Geometry>& type) {
  type.def("positions",
           [](const Geometry& self, const std::string& unit) {
             return to_image(
                 without_gil([&] { return position_image(self, xray::parse_unit(unit)); }));
           })
      .def("positions_at",
           [](const Geometry& self, const std::string& unit, const Indices& rows,
              const Indices& columns) {
             return to_image(without_gil([&] {
               return positions_at(self, xray::parse_unit(unit), {rows.data(), rows.size()},
                                   {columns.data(), columns.size()});
             }));
           })
      .def("solid_angles",
           [](const Geometry& self) {
             return to_image(without_gil([&] { return solid_angle_image(self); }));
           })
      .def("polarization", [](const Geometry& self, double factor, double offset) {
        return to_image(without_gil([&] { return polarization_image(self, {factor, offset}); }));
      });
}

}  // namespace

void bind_geometry(nb::module_& module) {
  bind_detector(module);

  using Pose = std::tuple<double, double, double, double, double, double>;
  using Fit2dPose = std::tuple<double, double, double, double, double>;
  nb::class_<Geometry> type(module, "Geometry");
  type.def_ro("detector", &Geometry::detector)
      .def_ro("wavelength", &Geometry::wavelength)
      .def_prop_ro("pose",
                   [](const Geometry& self) {
                     return Pose(self.distance, self.poni1, self.poni2, self.rot1, self.rot2,
                                 self.rot3);
                   })
      .def("to_poni", xray::to_poni)
      .def("to_fit2d", [](const Geometry& self) {
        const auto [distance, x, y, tilt, plane] = to_fit2d(self);
        return Fit2dPose(distance, x, y, tilt, plane);
      });
  bind_pixel_images(type);

  module.def(
      "make_geometry",
      [](const Detector& detector, const Pose& pose, std::optional<double> wavelength) {
        const auto [distance, poni1, poni2, rot1, rot2, rot3] = pose;
        Geometry geometry{detector, distance, poni1, poni2, rot1, rot2, rot3, wavelength};
        validate(geometry);
        return geometry;
      },
      "detector"_a, "pose"_a, "wavelength"_a.none());
  module.def(
      "from_fit2d",
      [](const Detector& detector, const Fit2dPose& pose, std::optional<double> wavelength) {
        const auto [distance, x, y, tilt, plane] = pose;
        return xray::from_fit2d({distance, x, y, tilt, plane}, detector, wavelength);
      },
      "detector"_a, "pose"_a, "wavelength"_a.none());
  module.def("read_poni", [](const nb::bytes& path) {
    return without_gil([name = from_bytes(path)] { return xray::read_poni(name); });
  });
  module.def("replace_file", [](const nb::bytes& path, const nb::bytes& content) {
    without_gil([name = from_bytes(path), text = from_bytes(content)] {
      io::OutputFile file(name, true);
      file.write(text);
      file.commit();
    });
  });
  module.def("describe_unit", [](const std::string& name) {
    const xray::UnitTraits& unit = xray::traits(xray::parse_unit(name));
    return std::pair(std::string(unit.name), std::string(unit.label));
  });
}

}  // namespace ringlet::python
