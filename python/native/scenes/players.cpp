#include "../particles/handles.hpp"
#include "../view/handles.hpp"
#include "scenes/player.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using scenes::detail::Player;
using Count = std::optional<std::size_t>;
using Ends = std::optional<std::pair<double, double>>;
using LookCode =
    std::tuple<std::string, std::optional<double>, std::string, Ends, Count, Count, Ends>;

Running<Player> start(const HeldViewer& viewer, const HeldSimulation& simulation,
                      const RunCode& run, const nb::bytes& png, Count png_every,
                      const LookCode& look, bool keep_camera) {
  return start_running<Player>(
      simulation->particles(), *viewer, *simulation,
      scenes::PlayOptions{
          to_run_options(run), from_bytes(png), png_every,
          std::apply([](const auto&... fields) { return scenes::Look{fields...}; }, look),
          keep_camera});
}

}  // namespace

void bind_players(nb::module_& module) {
  bind_run<Player>(module, "Player")
      .def_static("start", start, "viewer"_a, "simulation"_a, "run"_a, "png"_a,
                  "png_every"_a.none(), "look"_a, "keep_camera"_a, nb::keep_alive<0, 1>())
      .def("sharing", [](const Running<Player>& run) {
        return run.use([](Player& player) { return player.sharing(); });
      });
}

}  // namespace ringlet::python
