#pragma once

#include <string>
#include <vector>

#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles::detail {

/// A model's result as a table, and how to draw it.
struct Diagram {
  struct Column {
    std::string name;
    std::string label;  ///< In a picture, where the values are multiplied by `scale`.
    std::vector<double> values;
    double scale = 1;
  };

  std::string title;
  std::vector<Column> columns;

  /// A picture has the columns `lines` against the column `x`.
  std::size_t x = 0;
  std::vector<std::size_t> lines;

  /// Or else it maps the third column, from 0 to 1, over the first two, whose rows are this long.
  std::size_t map_width = 0;
};

/// Made before a run, so that a wrong name costs none.
class DiagramFile {
 public:
  DiagramFile(const Simulation& simulation, const std::string& path, bool overwrite);

  void write() const;

 private:
  Simulation simulation_;
  std::string path_;
  bool overwrite_;
};

}  // namespace ringlet::particles::detail
