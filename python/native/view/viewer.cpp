#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "../convert.hpp"
#include "handles.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using HeldColouring = Held<view::Colouring>;
using HeldDrawable = Held<view::Drawable>;
using Count = std::optional<std::size_t>;
using Rgba = std::array<float, 4>;
using Point = std::array<double, 3>;
using Corners = std::pair<Point, Point>;
using CameraFields = std::tuple<Point, double, double, double, double, bool>;

view::Colour to_colour(const Rgba& parts) {
  return {parts[0], parts[1], parts[2], parts[3]};
}

void bind_colourings(nb::module_& module) {
  nb::class_<HeldColouring>(module, "Colouring")
      .def_static(
          "one", [](const Rgba& rgba) { return HeldColouring(to_colour(rgba)); }, "rgba"_a)
      .def_static(
          "each", [](const HeldSharedBuffer& rgba) { return HeldColouring(*rgba); }, "rgba"_a)
      .def_static(
          "scale",
          [](const HeldSharedBuffer& values, double low, double high, const std::string& label,
             float alpha) {
            return HeldColouring(view::ColourScale{*values, low, high, label, alpha});
          },
          "values"_a, "low"_a, "high"_a, "label"_a, "alpha"_a);
}

template <class Kind, class Source, class... Settings>
HeldDrawable drawable(const Source& source, Count count, const HeldColouring& colour,
                      Settings... settings) {
  return view::Drawable(Kind{*source, count, *colour, settings...});
}

void push(const HeldHistory& history, const HeldSharedBuffer& positions, Count count,
          const HeldSharedBuffer* ages) {
  view::PushOptions options{.count = count};
  if (ages != nullptr) options.ages = **ages;
  on_device([&] { history->push(*positions, options); });
}

void bind_drawables(nb::module_& module) {
  nb::class_<HeldHistory>(module, "History")
      .def_static(
          "make", [](std::size_t length) { return HeldHistory(view::TrailHistory(length)); },
          "length"_a)
      .def("push", push, "positions"_a, "count"_a.none(), "ages"_a.none())
      .def("clear", [](const HeldHistory& history) { on_device([&] { history->clear(); }); });
  nb::class_<HeldDrawable>(module, "Drawable")
      .def_static("points", drawable<view::Points, HeldSharedBuffer, double, bool>, "positions"_a,
                  "count"_a.none(), "colour"_a, "size"_a, "additive"_a)
      .def_static("spheres", drawable<view::Spheres, HeldSharedBuffer, double>, "positions"_a,
                  "count"_a.none(), "colour"_a, "radius"_a)
      .def_static("line_strip", drawable<view::LineStrip, HeldSharedBuffer, double>, "positions"_a,
                  "count"_a.none(), "colour"_a, "width"_a)
      .def_static("trails", drawable<view::Trails, HeldHistory, double, double>, "history"_a,
                  "count"_a.none(), "colour"_a, "width"_a, "max_jump"_a);
}

HeldViewer open_viewer(std::size_t width, std::size_t height, const std::string& title,
                       bool headless, const Rgba& background, const std::string& device,
                       int sharing) {
  return on_device([&] {
    return view::Viewer(
        {width, height, title, headless, to_colour(background), interop_options(device, sharing)});
  });
}

CameraFields camera_of(const HeldViewer& viewer) {
  const auto& [target, span, azimuth, elevation, field_of_view, flat] = viewer->camera();
  return {target, span, azimuth, elevation, field_of_view, flat};
}

void set_camera(const HeldViewer& viewer, const CameraFields& fields) {
  const auto& [target, span, azimuth, elevation, field_of_view, flat] = fields;
  viewer->camera() = {target, span, azimuth, elevation, field_of_view, flat};
}

void fit(const HeldViewer& viewer, const Corners& box) {
  on_device([&] { viewer->fit({box.first, box.second}); });
}

void draw(const HeldViewer& viewer, const std::vector<const HeldDrawable*>& held,
          const std::optional<Corners>& box, const std::string& caption) {
  std::vector<view::Drawable> drawables;
  drawables.reserve(held.size());
  for (const HeldDrawable* each : held) drawables.push_back(**each);
  view::DrawOptions options{.caption = caption};
  if (box) options.box = view::Box{box->first, box->second};
  on_device([&] { viewer->draw(drawables, options); });
}

std::tuple<bool, bool, bool, bool> poll(const HeldViewer& viewer) {
  const view::Controls controls = on_device([&] { return viewer->poll(); });
  return {controls.closed, controls.paused, controls.step, controls.reset};
}

auto pixels(const HeldViewer& viewer) {
  view::Picture picture = on_device([&] { return viewer->pixels(); });
  // With no owner, the cast copies.
  return nb::ndarray<nb::numpy, std::uint8_t>(picture.rgb.data(),
                                              {picture.height, picture.width, 3})
      .cast();
}

void save_png(const HeldViewer& viewer, const nb::bytes& path, bool overwrite) {
  const std::string name = from_bytes(path);
  on_device([&] { viewer->save_png(name, overwrite); });
}

}  // namespace

void bind_viewer(nb::module_& module) {
  bind_colourings(module);
  bind_drawables(module);
  nb::class_<HeldViewer>(module, "Viewer")
      .def_static("open", open_viewer, "width"_a, "height"_a, "title"_a, "headless"_a,
                  "background"_a, "device"_a, "sharing"_a)
      .def("interop", [](const HeldViewer& viewer) -> HeldInterop { return viewer->interop(); })
      .def("make_current",
           [](const HeldViewer& viewer) { on_device([&] { viewer->make_current(); }); })
      .def("camera", camera_of)
      .def("set_camera", set_camera, "fields"_a)
      .def("fit", fit, "box"_a)
      .def("draw", draw, "drawables"_a, "box"_a.none(), "caption"_a)
      .def("poll", poll)
      .def(
          "set_paused", [](const HeldViewer& viewer, bool paused) { viewer->set_paused(paused); },
          "paused"_a)
      .def("pixels", pixels)
      .def("save_png", save_png, "path"_a, "overwrite"_a);
  module.def(
      "numbered_path",
      [](const nb::bytes& path, std::size_t number) {
        return to_text(view::numbered_path(from_bytes(path), number));
      },
      "path"_a, "number"_a);
}

}  // namespace ringlet::python
