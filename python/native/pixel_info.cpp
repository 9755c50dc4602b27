#include "pixel_info.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "ringlet/core/error.hpp"

namespace ringlet::python {
namespace {

DType dtype_named(const std::string& name) {
  for (int code = 0; code <= static_cast<int>(DType::float64); ++code) {
    if (to_string(static_cast<DType>(code)) == name) return static_cast<DType>(code);
  }
  throw ArgumentError("frames cannot be stored as " + name);
}

}  // namespace

nb::dict to_dict(const PixelInfo& info) {
  nb::dict values;
  const auto put_text = [&](const char* key, const std::string& text) {
    if (!text.empty()) values[key] = nb::bytes(text.data(), text.size());
  };
  const auto put_number = [&](const char* key, std::optional<double> number) {
    if (number) values[key] = *number;
  };
  put_text("file", info.file);
  put_text("detector", info.detector);
  put_text("mask_problem", info.mask_problem);
  put_text("flat_problem", info.flat_problem);
  put_number("saturation", info.saturation);
  put_number("underload", info.underload);
  put_number("wavelength", info.wavelength);
  put_number("wavelength_spread", info.wavelength_spread);
  if (info.dummy) values["dummy"] = std::pair(info.dummy->value, info.dummy->tolerance);
  if (info.stored_dtype) values["stored_dtype"] = to_string(*info.stored_dtype);
  return values;
}

std::shared_ptr<const PixelInfo> to_pixel_info(const nb::dict& values,
                                               const std::optional<Array>& frame_masks) {
  const auto text = [&](const char* key) {
    return values.contains(key) ? from_bytes(nb::cast<nb::bytes>(values[key])) : std::string();
  };
  const auto number = [&](const char* key) {
    return values.contains(key) ? std::optional(nb::cast<double>(values[key])) : std::nullopt;
  };
  const auto info = std::make_shared<PixelInfo>();
  info->file = text("file");
  info->detector = text("detector");
  info->mask_problem = text("mask_problem");
  info->flat_problem = text("flat_problem");
  info->saturation = number("saturation");
  info->underload = number("underload");
  info->wavelength = number("wavelength");
  info->wavelength_spread = number("wavelength_spread");
  if (values.contains("dummy")) {
    const auto [value, tolerance] = nb::cast<std::pair<double, double>>(values["dummy"]);
    info->dummy = {value, tolerance};
  }
  if (values.contains("stored_dtype")) {
    info->stored_dtype = dtype_named(nb::cast<std::string>(values["stored_dtype"]));
  }
  if (frame_masks) info->frame_masks = std::make_shared<const Frames>(view_of(*frame_masks));
  return info;
}

}  // namespace ringlet::python
