#include "xray/native/convert.hpp"

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/visit.hpp"
#include "xray/plan/plan_data.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "xray/native/convert.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringlet::xray::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Pixels are compared with markers in a type that holds them exactly and is as wide as Real.
template <class T, class Real>
using Exact = std::conditional_t<sizeof(Real) == 4 && sizeof(T) == 4, T, Real>;

template <class T, class Real>
HWY_INLINE auto load_exact(const T* pixels) {
  const hn::CappedTag<Exact<T, Real>, tile_columns> d;
  const hn::Rebind<T, decltype(d)> narrow;
  if constexpr (std::is_same_v<T, Exact<T, Real>>) {
    return hn::LoadU(d, pixels);
  } else if constexpr (sizeof(T) < 4) {
    const auto wide =
        hn::PromoteTo(hn::Rebind<std::int32_t, decltype(d)>(), hn::LoadU(narrow, pixels));
    if constexpr (sizeof(Real) == 4) {
      return hn::ConvertTo(d, wide);
    } else {
      return hn::PromoteTo(d, wide);
    }
  } else if constexpr (std::is_same_v<T, std::int32_t> || std::is_same_v<T, float>) {
    return hn::PromoteTo(d, hn::LoadU(narrow, pixels));
  } else {
    alignas(64) Real values[hn::MaxLanes(d)];
    for (std::size_t i = 0; i < hn::MaxLanes(d); ++i) values[i] = static_cast<Real>(pixels[i]);
    return hn::Load(d, values);
  }
}

template <class T, class Real>
HWY_INLINE void convert_line(const T* pixels, const Markers& markers, Real* out) {
  const hn::CappedTag<Real, tile_columns> d;
  const hn::Rebind<Exact<T, Real>, decltype(d)> exact;
  const auto bound = [&](double value) {
    return hn::Set(exact, static_cast<Exact<T, Real>>(value));
  };
  for (std::size_t column = 0; column < tile_columns; column += hn::Lanes(d)) {
    const auto raw = load_exact<T, Real>(pixels + column);
    hn::Vec<decltype(d)> value;
    if constexpr (std::is_same_v<Exact<T, Real>, Real>) {
      value = raw;
    } else {
      value = hn::ConvertTo(d, raw);
    }
    if (const auto overload = markers.first_overload()) {
      value = hn::IfThenElse(hn::RebindMask(d, hn::Lt(raw, bound(*overload))), value, hn::Inf(d));
    }
    for (const Range& range : markers.ranges()) {
      const auto outside = hn::Or(hn::Lt(raw, bound(range.low)), hn::Gt(raw, bound(range.high)));
      value = hn::IfThenElse(hn::RebindMask(d, outside), value, hn::NaN(d));
    }
    hn::Store(value, d, out + column);
  }
}

template <class T, class Real>
void convert(const Lines& lines, const Markers& shared_markers, Real* HWY_RESTRICT out) {
  // A local copy cannot alias the output, so its bounds stay in registers.
  const Markers markers = shared_markers;
  for (const std::byte* start : lines.starts) {
    const T* pixels = reinterpret_cast<const T*>(start) + lines.first;
    T padded[tile_columns];
    if (lines.columns < tile_columns) {
      std::memset(padded, 0, sizeof(padded));
      std::memcpy(padded, pixels, lines.columns * sizeof(T));
      pixels = padded;
    }
    if constexpr (sizeof(T) > sizeof(Real)) {
      alignas(64) double wide[tile_columns];
      convert_line(pixels, markers, wide);
      for (std::size_t i = 0; i < tile_columns; ++i) out[i] = static_cast<Real>(wide[i]);
    } else {
      convert_line(pixels, markers, out);
    }
    out += tile_columns;
  }
}

Converter<float> float_converter(DType dtype) {
  return visit_dtype(dtype, []<class T>() -> Converter<float> { return convert<T, float>; });
}

Converter<double> double_converter(DType dtype) {
  return visit_dtype(dtype, []<class T>() -> Converter<double> { return convert<T, double>; });
}

}  // namespace
}  // namespace ringlet::xray::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringlet::xray {

HWY_EXPORT(float_converter);
HWY_EXPORT(double_converter);

template <>
Converter<float> find_converter<float>(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(float_converter)(dtype);
}

template <>
Converter<double> find_converter<double>(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(double_converter)(dtype);
}

}  // namespace ringlet::xray
#endif
