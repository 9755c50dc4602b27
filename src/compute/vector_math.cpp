#include "compute/vector_math.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "compute/vendor.hpp"
#include "ringlet/compute/program.hpp"

namespace ringlet::compute::detail {
namespace {

constexpr std::string_view stand_ins =
#include "vector_math.cl.inc"
    ;

constexpr auto stand_in_names = std::to_array<std::string_view>(
    {"sin", "cos", "tan", "sincos", "pow", "powr", "pown", "rootn", "fmod", "remainder"});

bool has_word(std::string_view code, std::string_view word) {
  const auto is_in_word = [&](std::size_t at) {
    return at < code.size() &&
           (std::isalnum(static_cast<unsigned char>(code[at])) != 0 || code[at] == '_');
  };
  for (auto at = code.find(word); at != std::string_view::npos; at = code.find(word, at + 1)) {
    if (!is_in_word(at - 1) && !is_in_word(at + word.size())) return true;
  }
  return false;
}

/// A function of one vector `x`, in OpenCL C and for one lane on the host.
struct MathProbe {
  std::string_view name;
  std::string_view call;
  double (*right)(double);
};

constexpr auto float_probes =
    std::to_array<MathProbe>({{"sin", "sin(x)", [](double x) { return std::sin(x); }},
                              {"cos", "cos(x)", [](double x) { return std::cos(x); }},
                              {"tan", "tan(x)", [](double x) { return std::tan(x); }}});
constexpr auto double_probes =
    std::to_array<MathProbe>({{"pow", "pow(x, 2.5)", [](double x) { return std::pow(x, 2.5); }},
                              {"pown", "pown(x, 3)", [](double x) { return x * x * x; }}});

/// Adds a line for each probe that is wrong in some lane of `x`.
template <class T>
void add_faults(const Queue& queue, std::string_view type, const std::vector<T>& x,
                std::span<const MathProbe> probes, const std::string& flags,
                std::vector<std::string>& faults) {
  std::string body;
  for (const MathProbe& probe : probes) body += fmt::format("*y++ = {};", probe.call);
  const std::string source = fmt::format(
      "__kernel void probe(__global const {0}* in, __global {0}* y) {{ {0} x = *in; {1} }}", type,
      body);
  const Buffer<T> results(queue.context(), probes.size() * x.size());
  Program(queue.context(), source, {.flags = "-w " + flags, .cache = false})
      .kernel("probe")(queue, {.global = 1}, queue.upload(x).template reinterpret<std::byte>(),
                       results.template reinterpret<std::byte>());
  const std::vector<T> found = queue.download(results);
  for (std::size_t k = 0; k < probes.size(); ++k) {
    for (std::size_t lane = 0; lane < x.size(); ++lane) {
      const double value = found[k * x.size() + lane];
      const double right = probes[k].right(x[lane]);
      if (std::abs(value - right) <= 1e-5 * std::abs(right)) continue;
      faults.push_back(fmt::format("{}({}) of {:g} is {:g} instead of {:g}", probes[k].name, type,
                                   x[lane], value, right));
      break;
    }
  }
}

std::vector<std::string> faults_with(const Queue& queue, const std::string& flags) {
  std::vector<std::string> faults;
  add_faults<float>(queue, "float4", {0.01F, 0.001F, 0.5F, 1e9F}, float_probes, flags, faults);
  if (queue.device().fp64) {
    add_faults<double>(queue, "double8", {1e-3, 0.5, 3, 2, 0, 0, 0, 0}, double_probes, flags,
                       faults);
  }
  return faults;
}

}  // namespace

std::string_view vector_math_stand_ins(const Device& device, std::string_view code) {
  if (!is_pocl(device)) return {};
  const auto is_called = [&](std::string_view name) { return has_word(code, name); };
  return std::ranges::any_of(stand_in_names, is_called) ? stand_ins : "";
}

void check_vector_math(const Queue& queue) {
  const std::vector<std::string> faults = faults_with(queue, "");
  if (!faults.empty()) throw DeviceError(faults.front());
}

std::vector<std::string> vector_math_faults(const Queue& queue) {
  return faults_with(queue, "-DRINGLET_DRIVER_MATH");
}

}  // namespace ringlet::compute::detail
