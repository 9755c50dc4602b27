#include "particles/models/pulses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ringlet::particles::detail {
namespace {

using Numbers = std::vector<double>;

/// From the option `name`, or from its plural.
Numbers values_of(Start& start, const std::string& name, double fallback) {
  const std::string plural = name + 's';
  if (!start.has(plural)) {
    const bool is_own = !start.has(name) && start.particles().contains(name);
    return is_own ? Numbers() : Numbers{start.number(name, fallback)};
  }
  const Numbers sweep = start.numbers(plural, {});
  if (sweep.size() != 3 || sweep[0] == sweep[1] || sweep[2] < 2 || sweep[2] > 10'000 ||
      sweep[2] != std::trunc(sweep[2])) {
    throw ArgumentError(
        fmt::format("{} must be the first, a different last, and a count from 2 to 10000, not {}",
                    plural, to_text(sweep)));
  }
  Numbers values(static_cast<std::size_t>(sweep[2]));
  for (std::size_t k = 0; k < values.size(); ++k) {
    values[k] = std::lerp(sweep[0], sweep[1], static_cast<double>(k) / (sweep[2] - 1));
  }
  return values;
}

std::size_t count_of(const Numbers& values) {
  return std::max<std::size_t>(values.size(), 1);
}

/// NaN where the spins have their own.
double value_at(const Numbers& values, std::size_t place) {
  return values.empty() ? NAN : values[place % values.size()];
}

}  // namespace

Pulses::Pulses(Start& start)
    : currents_(values_of(start, "current", 0)), lengths_(values_of(start, "pulse", steady)) {
  if (!lengths_.empty() && std::ranges::min(lengths_) < 0)
    throw ArgumentError("pulses must be 0 or more");
  if (cells() > 1 && (lengths_.empty() || std::ranges::max(lengths_) >= steady)) {
    throw ArgumentError("a sweep needs a pulse or pulses, in seconds and below 1");
  }
  // A pulse is timed from the start of the first run, and may be over.
  for (const char* name : {"currents", "pulses", "pulse", "delay", "rise", "fall"})
    start.forbid_change(name);
  if (lengths_.empty() || lengths_[0] < steady) start.forbid_change("current");
  start.require("pulse", "be 0 or more", [](std::size_t, double length) { return length >= 0; });
}

std::size_t Pulses::cells() const {
  return count_of(currents_) * count_of(lengths_);
}

void Pulses::assign(const Start& start, const ParticleSet& spins) const {
  if (cells() > 1 && spins.size() < cells()) {
    throw ArgumentError(
        fmt::format("a sweep of {} pairs needs as many spins, not {}", cells(), spins.size()));
  }
  const auto deal = [&](const std::string& name, const Numbers& values, std::size_t stride) {
    if (values.empty() || (start.is_restart() && !start.is_requested(name))) return;
    Numbers dealt = spins.gather("id");
    for (double& id : dealt) id = value_at(values, static_cast<std::size_t>(id) / stride);
    spins.assign(name, dealt);
  };
  deal("current", currents_, count_of(lengths_));
  deal("pulse", lengths_, 1);
}

Diagram Pulses::diagram(const ParticleSet& spins, const std::string& switched,
                        Parameters parameters) const {
  const auto counts = algo::upload(spins.queue(), std::vector<cl_uint>(2 * cells()));
  parameters.insert({{"counts", counts}, {"cells", static_cast<std::int64_t>(cells())}});
  Kernel(spins, {fmt::format("atomic_inc(&counts[id[i] % p.cells * 2 + ({})]);", switched),
                 parameters, "", "macrospin_count"})();
  const std::vector<cl_uint> found = algo::download(spins.queue(), counts);

  const std::size_t width = count_of(lengths_);
  Diagram diagram{"Switching probability",
                  {{"pulse", "pulse (ns)", {}, 1e9},
                   {"current", "current density (MA/cm²)", {}, 1e-10},
                   {"probability", "probability"},
                   {"realizations"}},
                  width > 1 ? 0U : 1U,
                  {2},
                  width > 1 && width < cells() ? width : 0};
  for (std::size_t cell = 0; cell < cells(); ++cell) {
    const double all = found[2 * cell] + found[2 * cell + 1];
    const std::array row{value_at(lengths_, cell), value_at(currents_, cell / width),
                         found[2 * cell + 1] / all, all};
    for (std::size_t k = 0; k < row.size(); ++k) diagram.columns[k].values.push_back(row.at(k));
  }
  return diagram;
}

}  // namespace ringlet::particles::detail
