#include <epoxy/gl.h>
#include <gtest/gtest.h>

#include <thread>

#include "pictures.hpp"
#include "ringlet/algo/sort.hpp"
#include "ringlet/compute/profiler.hpp"
#include "screen.hpp"
#include "support/errors.hpp"
#include "view/gl/platform.hpp"

namespace ringlet::view {
namespace {

using namespace testing;
using Ints = std::vector<int>;

Viewer small_viewer(const InteropOptions& interop = {}) {
  start_screen();
  return Viewer({.width = 8, .height = 8, .headless = true, .interop = interop});
}

GLuint callers_buffer(const Ints& values) {
  GLuint id = 0;
  glGenBuffers(1, &id);
  glBindBuffer(GL_ARRAY_BUFFER, id);
  glBufferData(GL_ARRAY_BUFFER, static_cast<GLsizeiptr>(4 * values.size()), values.data(),
               GL_DYNAMIC_DRAW);
  return id;
}

Ints seen_by_gl(const SharedBuffer<int>& buffer) {
  Ints values(buffer.size());
  glBindBuffer(GL_ARRAY_BUFFER, buffer.id());
  glGetBufferSubData(GL_ARRAY_BUFFER, 0, static_cast<GLsizeiptr>(4 * values.size()), values.data());
  return values;
}

void set_first_by_gl(const SharedBuffer<int>& buffer, int value) {
  glBindBuffer(GL_ARRAY_BUFFER, buffer.id());
  glBufferSubData(GL_ARRAY_BUFFER, 0, 4, &value);
}

class Buffers : public ::testing::TestWithParam<Sharing> {
 protected:
  Ints seen_by_cl(const SharedBuffer<int>& buffer) const {
    const Scope scope({buffer}, Access::read);
    return queue.download(scope[buffer]);
  }

  Viewer viewer = small_viewer({.sharing = GetParam()});
  Interop interop = viewer.interop();
  compute::Queue queue = interop.queue();
};

INSTANTIATE_TEST_SUITE_P(, Buffers, ::testing::Values(Sharing::automatic, Sharing::off),
                         [](const auto& row) { return row.index == 0 ? "automatic" : "copied"; });

TEST_P(Buffers, StartAtZeroAndKeepTheirMemoryBetweenScopes) {
  const SharedBuffer<int> keys(interop, 4);
  const SharedBuffer<int> none(interop, 0);
  EXPECT_EQ(seen_by_gl(keys), Ints(4));
  compute::Buffer<int> held;
  {
    const Scope scope({keys, none, keys});
    held = scope[keys];
    EXPECT_TRUE(scope[none].empty());
    EXPECT_EQ(queue.download(held), Ints(4));
    queue.write(held, Ints{3, 1, 4, 2});
  }
  EXPECT_EQ(seen_by_gl(keys), (Ints{3, 1, 4, 2}));
  Scope scope({keys});
  EXPECT_EQ(scope[keys].handle(), held.handle());
  algo::sort(queue, algo::Array(held));
  scope.release();
  EXPECT_EQ(seen_by_gl(keys), (Ints{1, 2, 3, 4}));
  EXPECT_TRUE(throws<ArgumentError>([&] { scope[keys]; }, {"not acquired"}));

  set_first_by_gl(keys, 9);
  keys.mark_written_by_gl();
  EXPECT_EQ(seen_by_cl(keys), (Ints{9, 2, 3, 4}));
}

TEST_P(Buffers, WrapTheCallersWithoutTouchingItsBindings) {
  const GLuint id = callers_buffer({5, 6, 7});
  const GLuint other = callers_buffer({0});
  constexpr std::array<GLenum, 2> slots{GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER};
  for (const GLenum slot : slots) glBindBuffer(slot, other);
  {
    const auto wrapped = SharedBuffer<int>::wrap(Interop(queue, GetParam()), id);
    EXPECT_EQ(seen_by_cl(wrapped), (Ints{5, 6, 7}));
    {
      const Scope scope({wrapped});
      queue.fill_async(scope[wrapped], 8, {.offset = 2});
    }
    for (const GLenum slot : {slots[0], slots[1], GLenum{GL_ARRAY_BUFFER_BINDING}}) {
      GLint bound = 0;
      glGetIntegerv(slot, &bound);
      EXPECT_EQ(bound, other);
    }
    EXPECT_EQ(seen_by_gl(wrapped), (Ints{5, 6, 8}));
    set_first_by_gl(wrapped, 1);
    EXPECT_EQ(seen_by_cl(wrapped), (Ints{1, 6, 8}));
  }
  EXPECT_TRUE(glIsBuffer(id));
  EXPECT_EQ(glGetError(), GL_NO_ERROR);
}

TEST_P(Buffers, RefuseWhatCannotWork) {
  const auto refused = [](auto action, std::string_view part) {
    return throws<ArgumentError>(action, {part});
  };
  const GLuint id = callers_buffer({1, 2, 3});
  EXPECT_TRUE(refused([&] { SharedBuffer<int>::wrap(interop, 4711); }, "4711 names no buffer"));
  EXPECT_TRUE(refused([&] { SharedBuffer<cl_int2>::wrap(interop, id); }, "no whole elements"));
  EXPECT_TRUE(refused([&] { SharedBuffer<int>::wrap(interop, callers_buffer({})); }, "no store"));
  EXPECT_TRUE(refused([&] { AnySharedBuffer(interop, DType::int8, 5, 1); }, "lanes, not 5"));
  EXPECT_TRUE(refused([&] { Scope({AnySharedBuffer()}); }, "no buffer"));
  EXPECT_THROW(SharedBuffer<int>(interop, SIZE_MAX / 2), compute::AllocationError);

  const auto wrapped = SharedBuffer<int>::wrap(interop, id);
  const SharedBuffer<int> foreign(Interop(queue), 1);
  EXPECT_TRUE(refused([&] { Scope({wrapped, foreign}); }, "one Interop"));
  {
    const Scope scope({wrapped});
    EXPECT_TRUE(refused([&] { Scope({wrapped}); }, "is acquired"));
  }
  glBindBuffer(GL_ARRAY_BUFFER, id);
  glMapBuffer(GL_ARRAY_BUFFER, GL_READ_ONLY);
  EXPECT_TRUE(refused([&] { Scope({wrapped}); }, "is mapped"));
  glUnmapBuffer(GL_ARRAY_BUFFER);
  glBufferData(GL_ARRAY_BUFFER, 4, nullptr, GL_DYNAMIC_DRAW);
  EXPECT_TRUE(refused([&] { Scope({wrapped}); }, "resized from 12 to 4 bytes"));
  glDeleteBuffers(1, &id);
  EXPECT_TRUE(refused([&] { Scope({wrapped}); }, "was deleted"));
}

TEST_P(Buffers, NeedTheirContext) {
  const auto buffer = filled<int>(interop, {1});
  Scope open({buffer});
  const Viewer other = small_viewer();
  EXPECT_TRUE(throws<GraphicsError>([&] { open.release(); }, {"another OpenGL context"}));
  EXPECT_TRUE(throws<GraphicsError>([&] { Scope({buffer}); }, {"another OpenGL context"}));
  detail::make_current({});
  EXPECT_TRUE(throws<GraphicsError>([&] { Scope({buffer}); }, {"no OpenGL context"}));
  EXPECT_TRUE(throws<GraphicsError>([] { Interop(); }, {"no OpenGL context"}));
  viewer.make_current();
  EXPECT_EQ(seen_by_cl(buffer), Ints{1});

  {
    const Scope scope({buffer});
    other.make_current();
  }
  viewer.make_current();
  EXPECT_TRUE(throws<GraphicsError>([&] { Scope({buffer}); }, {"cannot release"}));
  EXPECT_EQ(seen_by_cl(buffer), Ints{1});
}

TEST_P(Buffers, MayBeDroppedOnAnyThreadAndOutliveTheViewer) {
  SharedBuffer<int> dropped(interop, 1);
  const unsigned id = dropped.id();
  std::thread([&] { dropped = {}; }).join();
  EXPECT_TRUE(glIsBuffer(id));
  viewer.make_current();
  EXPECT_FALSE(glIsBuffer(id));

  auto kept = filled<int>(interop, {7});
  std::thread([&] {
    EXPECT_TRUE(throws<GraphicsError>([&] { viewer.draw({}); }, {"thread"}));
    const Viewer gone = std::move(viewer);
  }).join();
  EXPECT_EQ(seen_by_cl(kept), Ints{7});
}

TEST_P(Buffers, LeaveTheQueueUsableOnceTheContextIsGone) {
  const auto [survivor, memory] = [&] {
    const Viewer brief = small_viewer({.sharing = GetParam()});
    const SharedBuffer<int> buffer(brief.interop(), 1000);
    return std::pair(brief.interop().queue(), Scope({buffer})[buffer]);
  }();
  EXPECT_EQ(detail::current_native_context().context, nullptr);
  EXPECT_EQ(survivor.download(survivor.upload(Ints{1, 2})), (Ints{1, 2}));
}

TEST(Interop, CopiesOnlyWhatMayHaveChanged) {
  compute::Profiler profiler;
  const Viewer viewer = small_viewer({.sharing = Sharing::off, .queue = {.profiler = &profiler}});
  const SharedBuffer<int> buffer(viewer.interop(), 100);
  const auto moved_by = [&](Access access) {
    const auto total = [&] {
      std::size_t bytes = 0;
      for (const auto& row : profiler.rows()) bytes += row.bytes;
      return bytes;
    };
    const std::size_t before = total();
    Scope({buffer}, access).release();
    return total() - before;
  };
  EXPECT_EQ(moved_by(Access::read), 0);
  EXPECT_EQ(moved_by(Access::read_write), 400);
  buffer.mark_written_by_gl();
  EXPECT_EQ(moved_by(Access::read), 400);
  EXPECT_EQ(moved_by(Access::read), 0);
}

TEST(Interop, SaysWhichPathItTakesAndWhy) {
  const Viewer viewer = small_viewer();
  const Interop& chosen = viewer.interop();
  std::cout << chosen.description() << '\n';
  const auto says = [](const Interop& interop, std::string_view part) {
    return interop.description().find(part) != std::string::npos;
  };
  EXPECT_TRUE(says(chosen, chosen.shared() ? "shared buffers" : "mapped copies"));
  // NVIDIA's driver is known to share through GLX.
  if (says(chosen, "OpenGL on NVIDIA")) {
    EXPECT_TRUE(chosen.shared());
  }
  EXPECT_EQ(Interop(chosen.queue()).shared(), chosen.shared());
  EXPECT_TRUE(says(Interop(chosen.queue(), Sharing::off), "turned off"));

  for (const compute::Device& device : compute::list_devices()) {
    const compute::Queue plain(device);
    EXPECT_FALSE(Interop(plain).shared());
    EXPECT_TRUE(throws<GraphicsError>([&] { Interop(plain, Sharing::required); }, {"required"}));
    if (device.has_extension("cl_khr_gl_sharing") || device.vendor.starts_with("NVIDIA")) continue;
    const std::string name = "opencl:" + std::to_string(device.index);
    EXPECT_TRUE(says(Interop({.device = name}), "lacks cl_khr_gl_sharing"));
    EXPECT_TRUE(throws<GraphicsError>(
        [&] {
          Interop({name, Sharing::required});
        },
        {name, "lacks"}));
  }
  EXPECT_THROW(Interop({.device = "opencl:99"}), compute::DeviceError);
}

}  // namespace
}  // namespace ringlet::view
