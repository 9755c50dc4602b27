#include "particles/files/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/text.hpp"
#include "io/table.hpp"

namespace ringlet::particles::detail {
namespace {

/// Where a column goes.
struct Meaning {
  std::string_view column;
  std::string_view attribute;
  int axis = -1;
};

constexpr auto meanings = std::to_array<Meaning>({
    {"x", "position", 0},
    {"y", "position", 1},
    {"z", "position", 2},
    {"mx", "position", 0},
    {"my", "position", 1},
    {"mz", "position", 2},
    {"vx", "velocity", 0},
    {"vy", "velocity", 1},
    {"vz", "velocity", 2},
    {"v_x", "velocity", 0},
    {"v_y", "velocity", 1},
    {"v_z", "velocity", 2},
    {"position", "position"},
    {"positions", "position"},
    {"pos", "position"},
    {"velocity", "velocity"},
    {"velocities", "velocity"},
    {"vel", "velocity"},
    {"mass", "mass"},
    {"masses", "mass"},
    {"m", "mass"},
    {"charge", "charge"},
    {"q", "charge"},
    {"current", "current"},
    {"pulse", "pulse"},
    {"density", "density"},
    {"rho", "density"},
    {"pressure", "pressure"},
    {"solid", "solid"},
    {"age", "age"},
});

/// "x" from "X (m)" or "x [mm]".
std::string_view without_unit(std::string_view name) {
  return name.ends_with(')') || name.ends_with(']') ? trim(name.substr(0, name.find_first_of("([")))
                                                    : name;
}

const Meaning* meaning_of(std::string_view name) {
  const auto* found = std::ranges::find(meanings, lower_case(without_unit(name)), &Meaning::column);
  return found == meanings.end() ? nullptr : found;
}

/// Gives names to the columns of a plain array.
void name_columns(io::Table& table, Input& input) {
  const io::TableColumn all = std::move(table.columns.front());
  const std::map<std::size_t, std::vector<std::string>> layouts{
      {2, {"x", "y"}},
      {3, {"x", "y", "z"}},
      {5, {"x", "y", "vx", "vy", "mass"}},
      {6, {"x", "y", "z", "vx", "vy", "vz"}},
      {7, {"x", "y", "z", "vx", "vy", "vz", "mass"}}};
  if (!layouts.contains(all.components)) {
    input.refuse(
        fmt::format("has {} columns without names, whose meaning is not clear; use "
                    "numpy.savez(file, position=..., velocity=..., mass=...)",
                    all.components));
  }
  const std::vector<std::string>& names = layouts.at(all.components);
  table.columns.clear();
  for (const std::string& name : names) table.columns.push_back({name});
  for (std::size_t k = 0; k < all.values.size(); ++k) {
    table.columns[k % names.size()].values.push_back(all.values[k]);
  }
  if (names.size() > 3)
    input.note(fmt::format("its columns are taken as {}", fmt::join(names, ",")));
}

using Axes = std::array<const io::TableColumn*, 3>;

Values joined(const Input& input, std::string_view attribute, const Axes& axes, std::size_t count,
              std::size_t rows) {
  const std::string_view prefix = attribute == "velocity" ? "v" : "";
  Values values{count, std::vector<double>(rows * count)};
  if (count == 2 && axes[2] != nullptr) input.refuse(fmt::format("has {}z, but no z", prefix));
  for (std::size_t axis = 0; axis < count; ++axis) {
    const io::TableColumn* column = axes.at(axis);
    if (column == nullptr || column->components != 1) {
      input.refuse(fmt::format("lacks the column {}{}", prefix, "xyz"[axis]));
    }
    for (std::size_t row = 0; row < rows; ++row) {
      values.numbers[row * count + axis] = column->values[row];
    }
  }
  return values;
}

}  // namespace

Input read_columns(const std::string& path) {
  io::Table table = io::read_table(path, [](std::string_view name) { return meaning_of(name); });
  Input input{.path = path, .lines = std::move(table.lines)};
  if (table.columns.size() == 1 && table.columns.front().name.empty()) name_columns(table, input);
  for (const std::string& name : table.text_columns) {
    if (meaning_of(name) != nullptr)
      input.refuse(fmt::format("needs a {} for each particle", name));
    input.note(fmt::format("{} is not all numbers, and is left out", printable(name)));
  }

  std::map<std::string_view, Axes> vectors;
  bool has_units = false;
  for (io::TableColumn& column : table.columns) {
    const Meaning* meaning = meaning_of(column.name);
    has_units = has_units || (meaning != nullptr && without_unit(column.name) != column.name);
    if (meaning == nullptr || meaning->axis < 0) {
      input.add(meaning != nullptr ? std::string(meaning->attribute) : column.name,
                {column.components, std::move(column.values)});
    } else if (std::exchange(vectors[meaning->attribute].at(meaning->axis), &column) != nullptr) {
      input.refuse(fmt::format("has {} more than once", meaning->column));
    }
  }
  if (has_units) input.note("its numbers are taken as they are; units are not converted");

  std::size_t dimensions = 3;
  if (const auto whole = input.snapshot.find("position"); whole != input.snapshot.end()) {
    dimensions = std::min<std::size_t>(whole->second.components, 3);
  } else if (vectors["position"][2] == nullptr) {
    dimensions = 2;
  }
  for (const auto& [attribute, axes] : vectors) {
    input.add(std::string(attribute), joined(input, attribute, axes, dimensions, table.rows));
  }
  return input;
}

}  // namespace ringlet::particles::detail
