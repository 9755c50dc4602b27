#include "compute/self_test.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "ringlet/compute/program.hpp"

namespace ringlet::compute {
namespace {

constexpr std::string_view source =
#include "self_test.cl.inc"
    ;

using Values = std::vector<std::uint32_t>;

void check_transfers(const Queue& queue) {
  constexpr std::size_t count = 10007;
  constexpr std::uint32_t border = 0xabcdef01;
  const Values values = distinct_values(count);
  const PinnedBuffer<std::uint32_t> staging(queue, count);
  std::copy(values.begin(), values.end(), staging.data());

  const Buffer<std::uint32_t> uploaded(queue.context(), count);
  const Buffer<std::uint32_t> framed(queue.context(), count + 2);
  const Event written = queue.sibling().write_async(uploaded, staging.span());
  queue.fill_async(framed, border);
  queue.copy_async(uploaded, framed, {.target_offset = 1, .after = {written}});

  Values expected(count + 2, border);
  std::copy(values.begin(), values.end(), expected.begin() + 1);
  compare(queue.download(framed), expected);
}

void check_kernel(const Queue& queue) {
  const Kernel reverse =
      Program(queue.context(), source, {.cache = false}).kernel("reverse_groups");
  const std::size_t group = std::min<std::size_t>(128, reverse.max_work_group());
  constexpr std::uint32_t offset = 12345;
  const Values values = distinct_values(37 * group);
  const Buffer<std::uint32_t> output(queue.context(), values.size());
  reverse(queue, {.global = values.size(), .group = group}, queue.upload(values), output, offset,
          Local<std::uint32_t>{group});

  Values expected(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    expected[i] = values[i / group * group + group - 1 - i % group] + offset;
  }
  compare(queue.download(output), expected);
}

}  // namespace

Values distinct_values(std::size_t count) {
  Values values(count);
  for (std::uint32_t i = 0; i < count; ++i) values[i] = (i + 1) * 2654435761U;
  return values;
}

void compare(const Values& found, const Values& expected) {
  if (found.size() != expected.size()) {
    throw DeviceError(
        fmt::format("there are {} elements instead of {}", found.size(), expected.size()));
  }
  const auto [wrong, right] = std::mismatch(found.begin(), found.end(), expected.begin());
  if (wrong == found.end()) return;
  throw DeviceError(
      fmt::format("element {} is {} instead of {}", wrong - found.begin(), *wrong, *right));
}

std::vector<SelfTestResult> self_test(const Device& device, std::span<const SelfTest> more) {
  std::vector<SelfTestResult> results;
  std::optional<Queue> queue;
  const auto run = [&](const char* name, void (*check)(const Queue&)) {
    SelfTestResult& result = results.emplace_back(SelfTestResult{name});
    try {
      if (!queue) queue.emplace(device);
      check(*queue);
    } catch (const Error& error) {
      result.failure = error.what();
    }
  };
  run("transfers", check_transfers);
  run("kernel", check_kernel);
  for (const SelfTest& test : more) run(test.name, test.run);
  return results;
}

}  // namespace ringlet::compute
