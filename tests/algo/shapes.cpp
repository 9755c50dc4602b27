#include "algo/shapes.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace ringlet::testing {

std::vector<ShapedDevice> shaped_devices(std::initializer_list<Shape> shapes) {
  constexpr std::array names{"own", "cores", "narrow", "wide"};
  std::vector<ShapedDevice> all;
  for (const compute::Device& real : compute::list_devices()) {
    for (const Shape shape : shapes) {
      compute::Device device = real;
      if (shape == Shape::cores) {
        device.type = compute::DeviceType::cpu;
        device.compute_units = 3;
      } else if (shape != Shape::own) {
        device.type = compute::DeviceType::gpu;
        device.compute_units = 1;
        device.max_work_group =
            std::min<std::size_t>(real.max_work_group, shape == Shape::wide ? 1024 : 32);
        device.local_memory =
            std::min<std::size_t>(real.local_memory, shape == Shape::wide ? 48 << 10 : 16 << 10);
        if (shape == Shape::wide) {
          device.platform = "portable";
          std::erase(device.extensions, "cl_khr_int64_base_atomics");
        }
      }
      all.push_back({device, "opencl" + std::to_string(real.index) + "_" +
                                 names.at(static_cast<std::size_t>(shape))});
    }
  }
  return all;
}

std::vector<std::size_t> boundaries(const algo::detail::Tuning& tuning, std::size_t most) {
  const std::size_t tile = tuning.tile();
  const std::size_t chunks = tuning.most_chunks;
  std::set<std::size_t> sizes{0, 3, 7, 131, 42793, 1000003};
  for (const std::size_t edge :
       {std::size_t{1}, std::size_t{16}, std::size_t{512}, std::size_t{1024},
        std::size_t{512} * 512, tuning.group_size, tuning.items, tile, 2 * tile, 3 * tile, 4 * tile,
        tuning.group_size * tile, chunks * tile, 2 * chunks * tile}) {
    sizes.insert({edge - 1, edge, edge + 1});
  }
  return {sizes.begin(), sizes.upper_bound(most)};
}

}  // namespace ringlet::testing
