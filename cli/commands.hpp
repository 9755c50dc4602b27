#pragma once

#include <string>
#include <variant>
#include <vector>

#include "xray/job/options.hpp"
#include "xray/simulate/scan.hpp"

namespace ringlet::cli {

/// Help or the version.
struct PrintCommand {
  std::string text;
};

struct DevicesCommand {
  bool json = false;
  bool self_test = false;
};

struct InfoCommand {
  std::vector<std::string> inputs;
};

struct SimulateCommand {
  xray::ScanOptions scan;
  bool quiet = false;
};

struct IntegrateCommand {
  xray::JobOptions job;
  bool quiet = false;
};

using Command =
    std::variant<PrintCommand, DevicesCommand, InfoCommand, SimulateCommand, IntegrateCommand>;

/// Throws ArgumentError for a wrong call.
Command parse_arguments(int count, const char* const* arguments);

/// Each throws if it fails.
void run(const PrintCommand& command);
void run(const DevicesCommand& command);
void run(const InfoCommand& command);
void run(SimulateCommand command);
void run(IntegrateCommand command);

}  // namespace ringlet::cli
