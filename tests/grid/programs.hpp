#pragma once

#include <cmath>
#include <map>
#include <random>

#include "ringlet/grid/lattice_boltzmann.hpp"

// Programs that know nothing of ranks, for any domain of doubles with two ghost layers. They note
// all that they get to see.

namespace ringlet::grid::programs {

struct Seen {
  std::map<std::string, std::vector<double>> exact;
  std::map<std::string, double> sums;

  template <class T>
  void note(const std::string& name, const std::vector<T>& values) {
    exact[name].assign(values.begin(), values.end());
  }
};

using Program = void (*)(const DataHandling& data, Seen& seen);

inline std::size_t axes_of(const DataHandling& data) {
  return data.domain().shape.size();
}

/// So far along axis 0, and along the last if there is another.
inline Offset step(const DataHandling& data, int first, int last = 0) {
  Offset offset(axes_of(data));
  offset.back() = last;
  offset.front() = first;
  return offset;
}

/// A new array with no two values alike, in its ghost cells too.
inline Field noise(const DataHandling& data, const std::string& name,
                   const ArrayOptions& options = {}) {
  Field field = data.add_array(name, options);
  const Slice all{.ghosts = field.options().ghost_layers.value_or(0)};
  std::vector<double> values = data.gather<double>(name, all);
  std::mt19937 random(data.names().size());
  for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(random);
  data.assign(name, values, all);
  return field;
}

inline void kernels(const DataHandling& data, Seen& seen) {
  const Field u = noise(data, "u");
  const Field v = noise(data, "v");
  const Field w = noise(data, "w", {.components = {2}, .layout = Layout::interleaved});
  const Expr wide = u[step(data, -2, 1)] / 3 + u[step(data, 1, -1)] * parameter("p");
  const Kernel mix = data.compile({{v, wide + data.position(0) / 7}});
  const Kernel in_place = data.compile(
      {{w(0), w[step(data, 1)](1) - u[step(data, -1)]}, {w[step(data, -1, 1)](1), 0.5 * v}},
      {.slice = Slice{{{1, -1, 3}}}});
  const std::vector<int> cells = data.find(data.cell(0) % 2 == 0 && u[step(data, 1)] > -0.8);
  const Kernel listed = data.compile(
      {{u, u[step(data, -1)] - u[step(data, 1)] / 2}, {v[step(data, 2)], data.cell(0) + w(0)}},
      {.cells = cells});
  for (int round = 0; round < 3; ++round) {
    mix({{"p", 0.3}});
    in_place();
    data.swap("u", "v");
    data.synchronize("u");
    listed();
    mix({{"p", 0.4}, {"u", v}, {"v", u}});
    data.fill("u", round, {{{2, -1, 4}}, 1});
    mix({{"p", 0.5}});
    data.host<double>("u")({5 + round, 0, 0}) += 1;
  }
  const Slice sparse{{{1, {}, 5}}, 2, 1};
  const algo::AnyArray some = data.gather_on_device("w", sparse);
  data.assign("v", some, {sparse.ranges, 2});
  seen.note("cells", cells);
  for (const std::string& name : data.names()) {
    seen.note(name, data.gather<double>(name, {.ghosts = 2}));
  }
  const Expr sloped = u[step(data, 1)] - u[step(data, -1)] * data.cell(0);
  seen.note("evaluated", data.evaluate<double>({sloped}, {.ghosts = 1}));
  seen.note("nothing", data.gather<double>("u", {{{3, 3}}}));
  seen.note("ends",
            std::vector{data.min("u", {{-1}}), data.min(sloped, {.ghosts = 1}), data.min("w")});
  seen.sums = {{"u", data.sum("u", {.ghosts = 2})}, {"sloped", data.sum(sloped, {{0}})}};
}

inline void staggered(const DataHandling& data, Seen& seen) {
  const Field c = noise(data, "c");
  const Field j =
      noise(data, "j", {.links = std::array{1U, 4U, 13U}.at(axes_of(data) - 1), .flux = true});
  Rule fluxes;
  Expr outflow = 0;
  for (const Offset& d : j.links()) {
    Offset back = d;
    for (int& along : back) along = -along;
    fluxes.push_back({j.link(d), c - c[d]});
    outflow = outflow + j.link(d) + j.link(back);
  }
  const Kernel flux = data.compile(fluxes);
  const Kernel update = data.compile({{c, c - 0.03 * outflow}});
  // The next cell stores this link.
  const Expr ahead = j.link(step(data, 1, -1));
  const Kernel drift = data.compile({{ahead, ahead + c / 5}}, {.slice = Slice()});
  for (int round = 0; round < 3; ++round) {
    flux();
    drift();
    update();
  }
  seen.note("c", data.gather<double>("c", {.ghosts = 2}));
  seen.note("j", data.gather<double>("j", {.ghosts = 2}));
}

inline void boundaries(const DataHandling& data, Seen& seen) {
  const Field u = noise(data, "u");
  const BoundaryHandling handling(data, u);
  const Condition numbered(
      "numbered",
      [](const Field& field, const Offset& direction) -> Rule {
        Offset back = direction;
        for (int& along : back) along = -along;
        return {{field[direction], link_data() * field[back]}};
      },
      [](const Links& links) {
        std::vector<double> numbers(links.count);
        for (std::size_t k = 0; k < links.count; ++k) numbers[k] = std::sin(k);
        return numbers;
      });
  const Condition wall = dirichlet({data.position(0)}, Placement::midway);
  for (std::size_t axis = 0; axis < axes_of(data); ++axis) {
    if (data.domain().periodic[axis]) continue;
    handling.set(wall, Side{axis, Side::low});
    handling.set(wall, Side{axis, Side::high});
  }
  // Scattered obstacles, so that some lie at every cut, with links from both sides.
  std::vector<std::uint8_t> mask = data.gather<std::uint8_t>("u_flags");
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-msc*)
  for (const Condition& condition : {wall, numbered}) {
    for (std::uint8_t& cell : mask) cell = random() % 6 == 0 ? 1 : 0;
    handling.set_mask(condition, mask);
  }
  handling();
  handling();
  handling.clear(Slice{{{4, 7}}});
  handling();
  seen.note("u", data.gather<double>("u", {.ghosts = 2}));
  const Links links = handling.links(numbered);
  seen.note("cells", links.cells);
  seen.note("directions", links.directions);
  seen.note("midpoints", links.midpoints);
}

/// Each built-in condition, on an array with components and on a staggered one.
inline void conditions(const DataHandling& data, Seen& seen) {
  const Field u = noise(data, "u", {.components = {2}, .layout = Layout::interleaved});
  const Field j = noise(data, "j", {.links = axes_of(data), .flux = true});
  const BoundaryHandling of_cells(data, u);
  const BoundaryHandling of_links(data, j);
  const Expr x = data.position(0);
  const Expr last = data.cell(axes_of(data) - 1);
  of_cells.set_where(neumann({x, 0}), (3 * data.cell(0) + last) % 7 == 0);
  of_cells.set_where(dirichlet({1, x}), (data.cell(0) + 2 * last) % 5 == 0);
  of_links.set_where(dirichlet({x}), of_cells.is_flagged());
  of_cells();
  of_links();
  seen.note("u", data.gather<double>("u", {.ghosts = 2}));
  seen.note("j", data.gather<double>("j", {.ghosts = 2}));
}

/// A wide stencil and a diagonal one, among obstacles that lie at every cut.
inline void obstacles(const DataHandling& data, Seen& seen) {
  const Field u = noise(data, "u");
  const Field v = noise(data, "v");
  const BoundaryHandling handling(data, u);
  const Expr x = data.position(0);
  const Expr last = data.cell(axes_of(data) - 1);
  handling.set_where(neumann({x}), (3 * data.cell(0) + last) % 7 < 2 && last < 7);
  handling.set_where(dirichlet({x}, Placement::midway), (data.cell(0) + 2 * last) % 11 == 0);
  const Kernel mix =
      data.compile({{v, u[step(data, -2)] + u[step(data, 2)] / 3 - u[step(data, 1, -1)]}});
  for (int round = 0; round < 3; ++round) {
    handling();
    mix();
    data.swap("u", "v");
  }
  seen.note("u", data.gather<double>("u"));
}

inline void fluid(const DataHandling& data, Seen& seen) {
  const std::size_t axes = axes_of(data);
  std::vector<Expr> push(axes);
  push[0] = 0.01;
  const LatticeBoltzmann flow(data, {.viscosity = 0.1});
  const Expr distance = sqrt(pow(data.position(0) - 5.7, 2) + pow(data.position(1) - 4.2, 2)) - 2.9;
  const Condition body = flow.wall({.distance = distance});
  flow.boundaries().set_where(body, distance < 0);
  if (!data.domain().periodic[0]) {
    flow.boundaries().set(flow.inflow(push), Side{0, Side::low});
    flow.boundaries().set(flow.outflow({0, Side::high}), Side{0, Side::high});
  }
  flow.initialize(push);
  flow.run(20);
  seen.sums["drag"] = flow.force_on(body)[0];
  data.compile({{data.add_array("curvature"), derivative(flow.velocity()[0], 1, {.order = 2})}})();
  seen.note("curvature", data.gather<double>("curvature"));
  seen.note("pdf", data.gather<double>("pdf", {.ghosts = 1}));
}

}  // namespace ringlet::grid::programs
