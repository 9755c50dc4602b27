#include "cluster/share_cores.hpp"

#include <sched.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/launcher.hpp"
#include "core/together.hpp"

namespace ringlet::cluster {

void share_cores(const Ranks& ranks) {
  std::vector<std::size_t> cores;
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
  }
  std::string own = host_name();
  for (const std::size_t core : cores) own += " " + std::to_string(core);
  const std::vector<std::string> all = together(ranks, [&] { return own; });
  const auto sharers = static_cast<std::size_t>(std::ranges::count(all, own));
  if (sharers == 1 || cores.empty()) return;

  const auto place =
      static_cast<std::size_t>(std::ranges::count(std::span(all).first(ranks.rank()), own));
  const std::size_t first = place * cores.size() / sharers;
  const std::size_t end = std::max((place + 1) * cores.size() / sharers, first + 1);
  CPU_ZERO(&allowed);
  for (std::size_t k = first; k < end; ++k) CPU_SET(cores[k], &allowed);
  ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace ringlet::cluster
