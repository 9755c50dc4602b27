#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>

#include "ringlet/compute/program.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ringlet::compute {
namespace {

using testing::throws;
using Ints = std::vector<int>;

using Queues = testing::DeviceTest;
ON_EVERY_DEVICE(Queues);

TEST_P(Queues, TransfersCountInElements) {
  const Buffer<int> buffer(context, 8);
  queue.fill(buffer, -1);
  queue.write(buffer, Ints{1, 2, 3}, {.offset = 1});
  queue.fill(buffer, 9, {.offset = 7});
  queue.fill(buffer, 0, {.count = 1});
  queue.copy(buffer, buffer, {.source_offset = 2, .target_offset = 4, .count = 2});
  EXPECT_EQ(queue.download(buffer), (Ints{0, 1, 2, 3, 2, 3, -1, 9}));
  Ints tail(3);
  EXPECT_TRUE(queue.read(buffer, tail, {.offset = 5}).done());
  EXPECT_EQ(tail, (Ints{3, -1, 9}));
}

TEST_P(Queues, RangesOutsideABufferAreRefused) {
  const Buffer<int> small(context, 2);
  const Buffer<int> large(context, 8);
  Ints three(3);
  const std::size_t huge = std::numeric_limits<std::size_t>::max();
  EXPECT_TRUE(throws<ArgumentError>([&] { queue.write(small, three); }, {"3 elements", "of 2"}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { queue.read(large, three, {.offset = 6}); }, {"offset 6"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { queue.copy(large, small); }, {"8 elements", "of 2"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { queue.fill(small, 0, {.offset = 3}); }, {"offset 3"}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { queue.fill(small, 0, {.offset = 1, .count = huge}); }, {"fill"}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { queue.copy(large, large, {.target_offset = 1, .count = 2}); }, {"overlapping"}));
}

TEST_P(Queues, EmptyBuffersWork) {
  const Buffer<int> empty = queue.upload(Ints{});
  EXPECT_TRUE(empty.empty());
  EXPECT_TRUE(queue.fill(empty, 1).done());
  EXPECT_TRUE(queue.copy(empty, Buffer<int>()).done());
  EXPECT_TRUE(queue.download(empty).empty());
  EXPECT_TRUE(PinnedBuffer<int>(queue, 0).span().empty());
  EXPECT_EQ(context.allocated_bytes(), 0);
}

TEST_P(Queues, ReinterpretedBuffersShareTheirMemory) {
  const Buffer<std::byte> raw(context, 11);
  queue.fill(raw, std::byte{0x11});
  const auto words = raw.reinterpret<std::uint32_t>();
  EXPECT_EQ(words.size_bytes(), 8);
  EXPECT_EQ(queue.download(words), std::vector<std::uint32_t>(2, 0x11111111));
}

TEST_P(Queues, AnAllocationOverTheLimitIsRefusedWithBothSizes) {
  const std::size_t limit = device.max_allocation;
  EXPECT_TRUE(throws<AllocationError>([&] { Buffer<char>(context, limit + 1); },
                                      {std::to_string(limit + 1), std::to_string(limit)}));
  EXPECT_TRUE(throws<AllocationError>([&] { PinnedBuffer<char>(queue, limit + 1); }, {"largest"}));
  EXPECT_TRUE(throws<AllocationError>([&] { Buffer<double>(context, (std::size_t{1} << 61) + 1); },
                                      {"2305843009213693953 elements of 8 bytes"}));
}

TEST_P(Queues, AnAllocationMustFitBesideTheOthers) {
  device.global_memory = 1000;
  const Context tiny(device);
  Buffer<int> first(tiny, 150);
  Buffer<int> copy = first;
  first = {};
  EXPECT_EQ(tiny.allocated_bytes(), 600);
  EXPECT_TRUE(throws<AllocationError>([&] { Buffer<int>(tiny, 101); },
                                      {"404 bytes", "400 bytes are left", "1000 bytes"}));
  copy = {};
  EXPECT_EQ(Buffer<int>(tiny, 250).size(), 250);
  EXPECT_EQ(tiny.allocated_bytes(), 0);
}

TEST_P(Queues, EventsOrderAPipelineOverThreeQueues) {
  constexpr std::size_t size = 100'000;
  constexpr std::size_t batches = 12;
  const Kernel negate = Program(context, R"(
    __kernel void negate(__global int* x) { x[get_global_id(0)] *= -1; })")
                            .kernel("negate");
  const Queue upload = queue.sibling();
  const Queue download = queue.sibling();
  const PinnedBuffer<int> input(queue, size * batches);
  const PinnedBuffer<int> output(queue, size * batches);
  std::iota(input.data(), input.data() + input.size(), 1);

  const std::array slots{Buffer<int>(context, size), Buffer<int>(context, size)};
  std::array<Event, 2> vacated;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    const Buffer<int>& slot = slots[batch % 2];
    const Event written = upload.write_async(slot, input.span().subspan(batch * size, size),
                                             {.after = {vacated[batch % 2]}});
    const Event computed = negate(queue, {.global = size, .after = {written}}, slot);
    vacated[batch % 2] =
        download.read_async(slot, output.span().subspan(batch * size, size), {.after = {computed}});
  }
  queue.marker({vacated[0], vacated[1]}).wait();
  EXPECT_TRUE(std::equal(input.data(), input.data() + input.size(), output.data(),
                         [](int given, int found) { return found == -given; }));
}

TEST_P(Queues, PollingAnEventEnds) {
  const Buffer<int> buffer(context, 1000);
  const Event filled = queue.fill_async(buffer, 7);
  while (!filled.done()) {
  }
  EXPECT_EQ(queue.sibling().download(buffer), Ints(1000, 7));
}

TEST_P(Queues, OnlyTimedQueuesGiveDurations) {
  const Buffer<int> buffer(context, 1 << 20);
  const Ints values(buffer.size());
  EXPECT_GT(Queue(context, {.timing = true}).sibling().write(buffer, values).duration().count(), 0);
  EXPECT_TRUE(throws<ArgumentError>([&] { queue.fill(buffer, 0).duration(); }, {"timing"}));
}

TEST_P(Queues, ContextsDoNotMix) {
  const Queue other(device);
  const Buffer<int> buffer(context, 4);
  EXPECT_TRUE(throws<ArgumentError>([&] { other.fill(buffer, 0); }, {"another context"}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { other.marker({queue.fill(buffer, 0)}); }, {"another context"}));
}

}  // namespace
}  // namespace ringlet::compute
