// Integrates two frames, and prints the pattern of the second.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include "ringlet/xray/integrator.hpp"

namespace xray = ringlet::xray;

int main() try {
  // xray::read_poni("geometry.poni") gives the same struct.
  const xray::Geometry geometry{.detector = xray::find_detector("Pilatus300k"),
                                .distance = 0.2,
                                .poni1 = 0.05,
                                .poni2 = 0.04,
                                .wavelength = 1e-10};
  xray::Integrator integrator(geometry, {.bins = 5}, {.errors = xray::ErrorModel::poisson});
  integrator.set_solid_angle(false);

  // ringlet::io::FrameFile("scan_master.h5").read(0, 2) would do as well.
  const ringlet::Shape shape = geometry.detector.shape;
  const std::vector<std::uint16_t> pixels(2 * shape.size(), 100);
  const xray::Patterns patterns =
      integrator.integrate({pixels, shape}, {.normalization_factors = {1, 4}});

  const std::vector<double> intensity = patterns.intensity(1);
  const std::vector<double> sigma = patterns.sigma(1);
  for (std::size_t bin = 0; bin < patterns.bin_count(); ++bin) {
    std::cout << patterns.centres()[bin] << ' ' << intensity[bin] << ' ' << sigma[bin] << '\n';
  }
  return std::abs(intensity[2] - 25) < 1e-4 ? 0 : 1;
} catch (const ringlet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
