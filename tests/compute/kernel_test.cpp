#include <cstdint>
#include <thread>

#include "ringlet/compute/program.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ringlet::compute {
namespace {

using testing::throws;
using Ints = std::vector<int>;

constexpr std::string_view plain_source = R"(
__kernel void add(__global int* values, int amount) { values[get_global_id(0)] += amount; }

__kernel void is_null(__global const float* maybe, __global int* answer) { *answer = maybe == 0; }

__kernel void place(__global int* out) {
  const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  out[(z * get_global_size(1) + y) * get_global_size(0) + x] = 100 * z + 10 * y + x;
}

__kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void swap_pairs(__global int* values, __local int* tile) {
  tile[get_local_id(0)] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = tile[get_local_id(0) ^ 1];
})";

constexpr std::string_view typed_source = R"(
#if WIDE
typedef float real;
#else
typedef short real;
#endif
typedef struct { uint index; float weight; } Entry;
typedef float2 pair;

__kernel void weigh(__global const PIXEL* pixels, __constant Entry* entries, real scale,
                    Entry last, pair bias, __global float4* out) {
  *out = (float4)(pixels[entries->index] * entries->weight * scale,
                  pixels[last.index] * last.weight, bias);
})";

struct Entry {
  std::uint32_t index;
  float weight;
};

class Kernels : public testing::DeviceTest {
 protected:
  Kernel plain(std::string_view name) const { return Program(context, plain_source).kernel(name); }
};
ON_EVERY_DEVICE(Kernels);

TEST_P(Kernels, RunInOneToThreeDimensions) {
  const Kernel place = plain("place");
  const Buffer<int> out(context, 8);
  place(queue, {.global = 8}, out);
  EXPECT_EQ(queue.download(out), (Ints{0, 1, 2, 3, 4, 5, 6, 7}));
  place(queue, {.global = {4, 2}, .group = {2, 2}}, out);
  EXPECT_EQ(queue.download(out), (Ints{0, 1, 2, 3, 10, 11, 12, 13}));
  place(queue, {.global = {2, 2, 2}}, out);
  place(queue, {.global = {3, 0}}, out).wait();
  EXPECT_EQ(queue.download(out), (Ints{0, 1, 10, 11, 100, 101, 110, 111}));
}

TEST_P(Kernels, SeeAnEmptyBufferAsNull) {
  const Kernel is_null = plain("is_null");
  const Buffer<int> answer(context, 1);
  const auto ask = [&](const auto& argument) {
    is_null(queue, {.global = 1}, argument, answer);
    return queue.download(answer)[0];
  };
  EXPECT_EQ(ask(Buffer<float>()), 1);
  EXPECT_EQ(ask(Buffer<std::byte>(context, 4)), 0);
  EXPECT_EQ(ask(nullptr), 1);
}

TEST_P(Kernels, NameTheWrongArgument) {
  const Kernel add = plain("add");
  const Buffer<int> values(context, 1);
  const auto call = [&](const auto&... arguments) {
    return [=, this] { add(queue, {.global = 1}, arguments...); };
  };
  EXPECT_TRUE(throws<ArgumentError>(call(values), {"add", "2 arguments (values, amount), not 1"}));
  EXPECT_TRUE(throws<ArgumentError>(call(1, 1), {"'values'", "buffer of int", "value of int"}));
  EXPECT_TRUE(throws<ArgumentError>(call(values, values), {"argument 2 ('amount')"}));
  EXPECT_TRUE(throws<ArgumentError>(call(values, 1.0F), {"'amount'", "not a value of float"}));
  EXPECT_TRUE(throws<ArgumentError>(call(values, 1U), {"'amount'", "not a value of uint"}));
  EXPECT_TRUE(throws<ArgumentError>(call(Local<int>{1}, 1), {"'values'", "Local"}));
  EXPECT_TRUE(
      throws<ArgumentError>(call(values.reinterpret<float>(), 1), {"not a buffer of float"}));
  EXPECT_TRUE(throws<ArgumentError>(call(Buffer<int>(Context(device), 1), 1),
                                    {"'values'", "another context"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { add(Queue(device), {.global = 1}, values, 1); },
                                    {"another context"}));
}

TEST_P(Kernels, AreCheckedThroughMacrosAndTypedefsAlsoFromTheCache) {
  const auto pixels = queue.upload(std::vector<std::uint16_t>{3, 60000});
  const auto entries = queue.upload(std::vector<Entry>{{1, 0.5F}});
  const Buffer<float> out(context, 4);
  const Entry last{0, 7};
  const cl_float2 bias{{8, 9}};
  for (const bool cached : {false, true}) {
    const Program program(context, typed_source,
                          {.defines = {{"PIXEL", "unsigned short"}, {"WIDE", "1"}}});
    ASSERT_EQ(program.from_cache(), cached);
    const auto call = [&](const auto&... arguments) {
      return [=, this] { program.kernel("weigh")(queue, {.global = 1}, arguments..., out); };
    };
    queue.fill(out, 0);
    call(pixels, entries, 2.0F, last, bias)();
    EXPECT_EQ(queue.download(out), (std::vector<float>{60000, 21, 8, 9}));
    EXPECT_TRUE(
        throws<ArgumentError>(call(out, entries, 2.0F, last, bias), {"'pixels'", "ushort"}));
    EXPECT_TRUE(throws<ArgumentError>(call(pixels, out, 2.0F, last, bias),
                                      {"'entries'", "struct of 8 bytes"}));
    EXPECT_TRUE(throws<ArgumentError>(call(pixels, entries, 2, last, bias), {"'scale'", "float"}));
    EXPECT_TRUE(throws<ArgumentError>(call(pixels, entries, 2.0F, std::array<int, 3>{}, bias),
                                      {"'last'", "struct of 12 bytes"}));
    EXPECT_TRUE(
        throws<ArgumentError>(call(pixels, entries, 2.0F, last, 1.0F), {"'bias'", "float2"}));
  }
}

TEST_P(Kernels, RunTheirLargestWorkGroupAndRefuseOthers) {
  const Kernel add = plain("add");
  const std::size_t most = std::min(add.max_work_group(), device.max_work_items[0]);
  const auto values = queue.upload(Ints(most, 1));
  const auto call = [&](const Launch& launch) {
    return [&, launch] { add(queue, launch, values, 2); };
  };
  call({.global = most, .group = most})();
  EXPECT_TRUE(throws<LaunchError>(call({.global = most + 1, .group = most + 1}),
                                  {std::to_string(most + 1), std::to_string(most)}));
  EXPECT_TRUE(
      throws<LaunchError>(call({.global = {most, most}, .group = {most, most}}), {"large"}));
  EXPECT_TRUE(throws<LaunchError>(call({.global = 5, .group = 2}), {"divide"}));
  EXPECT_TRUE(throws<LaunchError>(call({.global = 5, .group = 0}), {"divide"}));
  EXPECT_TRUE(throws<ArgumentError>(call({.global = {2, 2}, .group = 2}), {"axes"}));
  EXPECT_TRUE(throws<ArgumentError>(call({}), {"global size"}));
  EXPECT_EQ(queue.download(values), Ints(most, 3));
}

TEST_P(Kernels, UseLocalMemoryAndTheirRequiredWorkGroup) {
  const Kernel swap = plain("swap_pairs");
  const auto values = queue.upload(Ints{0, 1, 2, 3, 4, 5, 6, 7});
  EXPECT_TRUE(throws<LaunchError>(
      [&] { swap(queue, {.global = 8, .group = 8}, values, Local<int>{8}); }, {"required 4"}));
  EXPECT_TRUE(throws<LaunchError>(
      [&] { swap(queue, {.global = 8}, values, Local<int>{device.local_memory / 4 + 1}); },
      {"local memory", std::to_string(device.local_memory)}));
  swap(queue, {.global = 8}, values, Local<int>{4});
  EXPECT_EQ(queue.download(values), (Ints{1, 0, 3, 2, 5, 4, 7, 6}));
  EXPECT_EQ(swap.max_work_group(), 4);
}

TEST_P(Kernels, CanBeCalledFromManyThreads) {
  const Kernel add = plain("add");
  std::vector<std::jthread> threads;
  for (int amount = 1; amount <= 4; ++amount) {
    threads.emplace_back([&, amount] {
      const Queue own = amount % 2 == 0 ? queue : queue.sibling();
      const auto values = own.upload(Ints(16, 0));
      for (int i = 0; i < 200; ++i) add(own, {.global = 16}, values, amount);
      EXPECT_EQ(own.download(values), Ints(16, 200 * amount));
    });
  }
}

TEST_P(Kernels, AFailedBuildThrowsItsLogWithTheSourcesOwnLineNumbers) {
  const auto build = [&] {
    Program(context, "\n\n__kernel void k(__global int* x) { *x = misspelt; }",
            {.defines = {{"A", "1"}, {"B", "2"}}});
  };
  EXPECT_TRUE(throws<BuildError>(build, {device.name, "misspelt", ":3:"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { plain("subtract"); }, {"'subtract'", "swap_pairs"}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] {
        Program(context, "", {.defines = {{"A", "1\n2"}}});
      },
      {"'A'", "one line"}));
}

}  // namespace
}  // namespace ringlet::compute
