#include "ringlet/compute/program.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ringlet::compute {
namespace {

using testing::throws;
using Ints = std::vector<int>;

class Adoption : public testing::DeviceTest {};
ON_EVERY_DEVICE(Adoption);

TEST_P(Adoption, OutlivesTheCallersOwnHandles) {
  cl_context theirs = clCreateContext(nullptr, 1, &device.handle, nullptr, nullptr, nullptr);
  cl_command_queue their_queue = clCreateCommandQueue(theirs, device.handle, 0, nullptr);
  cl_mem memory = clCreateBuffer(theirs, CL_MEM_READ_WRITE, 3 * sizeof(int), nullptr, nullptr);
  const Ints values{1, 2, 3};
  cl_event written = nullptr;
  ASSERT_EQ(clEnqueueWriteBuffer(their_queue, memory, CL_FALSE, 0, 3 * sizeof(int), values.data(),
                                 0, nullptr, &written),
            CL_SUCCESS);

  const Queue adopted = Queue::adopt(their_queue);
  const Context again = Context::adopt(theirs, device.handle);
  const auto buffer = Buffer<int>::adopt(again, memory);
  const Event event = Event::adopt(written);
  clReleaseEvent(written);
  clReleaseMemObject(memory);
  clReleaseCommandQueue(their_queue);
  clReleaseContext(theirs);

  EXPECT_TRUE(adopted.context() == again);
  EXPECT_FALSE(adopted.context() == context);
  EXPECT_EQ(adopted.device().index, device.index);
  EXPECT_EQ(again.allocated_bytes(), 0U);
  const Program program(again,
                        "__kernel void twice(__global int* x) { x[get_global_id(0)] *= 2; }");
  const Event doubled = program.kernel("twice")(
      adopted.sibling(), {.global = buffer.size(), .after = {event}}, buffer);
  Ints found(3);
  adopted.read(buffer, found, {.after = {doubled}});
  EXPECT_EQ(found, (Ints{2, 4, 6}));
  EXPECT_TRUE(event.done());
}

TEST_P(Adoption, TakesBackWhatWasHandedOut) {
  const auto buffer = queue.upload(Ints{4, 5});
  EXPECT_EQ(Queue::adopt(queue.handle()).download(buffer), (Ints{4, 5}));
  EXPECT_EQ(queue.download(Buffer<int>::adopt(context, buffer.handle())), (Ints{4, 5}));
  EXPECT_TRUE(Buffer<int>::adopt(context, nullptr).empty());
}

TEST_P(Adoption, RefusesWhatWouldGoWrong) {
  const Queue other(device);
  const Buffer<int> foreign(other.context(), 1);
  EXPECT_TRUE(throws<ArgumentError>([&] { Buffer<int>::adopt(context, foreign.handle()); },
                                    {"another context"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { queue.marker({Event::adopt(other.marker().handle())}); },
                                    {"another context"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { Queue::adopt(nullptr); }, {"null"}));
  if (cl_command_queue unordered = clCreateCommandQueue(
          context.handle(), device.handle, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr)) {
    EXPECT_TRUE(throws<ArgumentError>([&] { Queue::adopt(unordered); }, {"out-of-order"}));
    clReleaseCommandQueue(unordered);
  }
}

}  // namespace
}  // namespace ringlet::compute
