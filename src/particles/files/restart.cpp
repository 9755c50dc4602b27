#include "particles/files/restart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "particles/files/datasets.hpp"
#include "particles/files/fields.hpp"
#include "particles/run/simulation_state.hpp"

namespace ringlet::particles::detail {
namespace {

namespace hdf5 = io::hdf5;
using hdf5::Node;

constexpr int format_version = 1;

hdf5::Writable write_checked(const hdf5::Writable& group, const std::string& path,
                             const std::string& name, DType dtype,
                             const std::vector<hsize_t>& sizes, std::span<const std::byte> bytes) {
  const hdf5::Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  if (bytes.empty()) return group.dataset(name, dtype, sizes);
  std::vector<hsize_t> chunk = sizes;
  chunk[0] = std::clamp<hsize_t>((4 << 20) / (bytes.size() / sizes[0]), 1, sizes[0]);
  H5Pset_chunk(properties, static_cast<int>(chunk.size()), chunk.data());
  H5Pset_fletcher32(properties);
  hdf5::Writable array = group.dataset(name, dtype, sizes, properties);
  hdf5::check(
      H5Dwrite(array.id(), hdf5::native_type(dtype), H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()),
      path, fmt::format("write {}", name));
  return array;
}

[[noreturn]] void damaged(const Node& node, std::string_view cause) {
  throw FileError(node.address().file,
                  fmt::format("is damaged: {} {}", printable(node.address().path), cause));
}

double number(const Node& node, const char* name) {
  const std::optional<double> value = node.number(name);
  if (!value || !(*value >= 0) || !std::isfinite(*value))
    damaged(node, fmt::format("lacks {}", name));
  return *value;
}

std::int64_t whole(const Node& node, const char* name) {
  const double value = number(node, name);
  if (value > 0x1p53 || value != std::trunc(value))
    damaged(node, fmt::format("has a bad {}", name));
  return static_cast<std::int64_t>(value);
}

std::vector<std::string> names_in(const Node& group) {
  if (!group.is_group()) damaged(group, "is not a group");
  return group.names();
}

DType dtype_in(const Node& dataset) {
  if (!dataset.is_dataset() || !dataset.dtype()) damaged(dataset, "is not a dataset of numbers");
  return *dataset.dtype();
}

SavedState read_state(const Node& group) {
  SavedState state{.clock = {whole(group, "step"), number(group, "time"), number(group, "dt")},
                   .size = static_cast<std::size_t>(whole(group, "count")),
                   .next_id = whole(group, "next_id")};
  if (whole(group, "attributes") != std::ssize(names_in(group)))
    damaged(group, "lacks an attribute");
  for (const std::string& name : names_in(group)) {
    const Node array = group.at(name);
    const DType dtype = dtype_in(array);
    const auto components = static_cast<std::size_t>(whole(array, "components"));
    const std::vector<hsize_t> sizes{state.size, components == 1 ? 1U : 4U};
    if (array.dimensions() != sizes || components < 1 || components > 4) {
      damaged(array, "has the wrong shape");
    }
    state.attributes[name] = {dtype, components, read_dataset(array, dtype)};
  }
  if (!state.attributes.contains("id") || !state.attributes.contains("position")) {
    damaged(group, "lacks the ids or the positions");
  }
  return state;
}

}  // namespace

void write_restart(const hdf5::Writable& root, const std::string& path,
                   const Simulation& simulation) {
  const SavedState saved = save(simulation.particles());
  std::map<std::string, StoredField> stored_fields;
  for (const auto& [name, field] : Access::state(simulation).fields) {
    stored_fields[name] = download_field(simulation.particles().queue(), field);
  }

  const hdf5::Lock lock;
  const hdf5::Writable parameters = root.group("parameters", "");
  for (const auto& [name, setting] : simulation.settings()) {
    if (const auto* numbers = std::get_if<std::vector<double>>(&setting)) {
      const std::array<hsize_t, 1> size{numbers->size()};
      parameters.array(name, DType::float64, std::span(size).first(size[0] == 1 ? 0 : 1),
                       numbers->data());
    } else {
      parameters.text(name, std::get<std::string>(setting));
    }
  }
  const hdf5::Writable own = root.group("ringlet", "");
  own.set_number("format_version", format_version);
  own.set_text("model", simulation.model());
  const hdf5::Writable state = own.group("state", "");
  state.set_number("step", saved.clock.step);
  state.set_number("time", saved.clock.time);
  state.set_number("dt", saved.clock.dt);
  state.set_number("count", saved.size);
  state.set_number("next_id", saved.next_id);
  state.set_number("attributes", saved.attributes.size());
  for (const auto& [name, array] : saved.attributes) {
    hdf5::Writable stored = write_checked(
        state, path, name, array.dtype, {saved.size, array.components == 1 ? 1U : 4U}, array.bytes);
    stored.set_number("components", array.components);
    stored.close();
  }
  const hdf5::Writable fields = own.group("fields", "");
  for (const auto& [name, field] : stored_fields) {
    write_checked(fields, path, name, field.dtype, {field.shape.begin(), field.shape.end()},
                  field.bytes)
        .close();
  }
}

std::optional<Restart> read_restart(const Node& root, const std::string& model) {
  const Node own = root.at("ringlet");
  if (!own.exists()) return {};
  if (const std::int64_t version = whole(own, "format_version"); version != format_version) {
    throw FileError(root.address().file,
                    fmt::format("has format version {}, and needs a newer Ringlet", version));
  }
  if (model.empty() || own.text("model") != model) return {};

  Restart restart{.state = read_state(own.at("state"))};
  for (const std::string& name : names_in(root.at("parameters"))) {
    const Node value = root.at("parameters").at(name);
    restart.settings[name] =
        value.dtype() ? Setting(value.numbers(nullptr, 1 << 20)) : value.text();
  }
  for (const std::string& name : names_in(own.at("fields"))) {
    const Node field = own.at("fields").at(name);
    const DType dtype = dtype_in(field);
    const std::vector<hsize_t> sizes = field.dimensions();
    if (sizes.size() < 3) damaged(field, "has the wrong shape");
    restart.fields[name] = {dtype, {sizes.begin(), sizes.end()}, read_dataset(field, dtype)};
  }
  return restart;
}

}  // namespace ringlet::particles::detail
