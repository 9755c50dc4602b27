#include "ringlet/grid/data_handling.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "algo/checks.hpp"
#include "core/visit.hpp"
#include "grid/data/data.hpp"
#include "grid/data/strided.hpp"
#include "grid/expression/node.hpp"
#include "grid/kernel/hazards.hpp"
#include "grid/kernel/pointwise.hpp"
#include "grid/kernel/update.hpp"
#include "ringlet/algo/compact.hpp"

namespace ringlet::grid {
namespace {

using detail::Data;
using detail::FieldState;
using detail::refuse;
using detail::Statistic;

cl_ulong bits_of(double value, const FieldState& field) {
  return visit_dtype(field.format.dtype, [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    if (Limits::is_integer && (value != std::floor(value) || value < Limits::lowest() ||
                               value >= std::ldexp(1.0, Limits::digits))) {
      refuse("array '{}' holds {}, in which {} does not fit", field.name,
             to_string(field.format.dtype), value);
    }
    const auto number = static_cast<T>(value);
    cl_ulong bits = 0;
    std::memcpy(&bits, &number, sizeof(T));
    return bits;
  });
}

const compute::Buffer<std::byte>& readable(FieldState& field, const Slice& slice) {
  return slice.ghosts > 0 ? field.synchronized() : field.to_read();
}

double of_array(Data& data, Statistic statistic, const std::string& name, const Slice& slice) {
  FieldState& field = *data.field(name);
  const detail::Strided part = strided(field, slice);
  data.report_watch();
  return reduce(data.grid->queue, statistic, readable(field, slice), part);
}

double of_expression(Data& data, Statistic statistic, const Expr& value, const Slice& slice,
                     const Bindings& bindings) {
  const algo::AnyArray values = evaluate(data, {}, {value}, slice, bindings);
  data.report_watch();
  return reduce(data.grid->queue, statistic, values.buffer(), detail::column_of(values));
}

}  // namespace

DataHandling::DataHandling(const compute::Queue& queue, const Domain& domain,
                           const DataOptions& options)
    : data_(std::make_shared<Data>()) {
  data_->grid = std::make_shared<detail::Grid>(queue, domain);
  data_->options = options;
  if (options.watch) data_->watch.emplace(queue);
}

const compute::Queue& DataHandling::queue() const {
  return data_->grid->queue;
}

const Domain& DataHandling::domain() const {
  return data_->grid->domain;
}

Field DataHandling::add_array(const std::string& name, const ArrayOptions& options) const {
  return detail::Access::field(data_->fields.emplace_back(data_->make_field(name, options)));
}

Field DataHandling::array(const std::string& name) const {
  return detail::Access::field(data_->field(name));
}

std::vector<std::string> DataHandling::names() const {
  std::vector<std::string> all;
  all.reserve(data_->fields.size());
  for (const auto& field : data_->fields) all.push_back(field->name);
  return all;
}

Expr DataHandling::cell(std::size_t axis) const {
  data_->grid->check_axis(axis);
  return detail::make({.op = detail::Op::cell,
                       .kind = detail::Kind::integer,
                       .whole = static_cast<std::int64_t>(axis),
                       .grid = data_->grid});
}

Expr DataHandling::position(std::size_t axis) const {
  const detail::Grid& grid = *data_->grid;
  grid.check_axis(axis);
  Expr sum = 0;
  for (std::size_t k = 0; k < grid.axes; ++k) {
    sum = sum + grid.to_position[axis][k] * (cell(k) + 0.5);
  }
  return sum + grid.domain.origin[axis];
}

Kernel DataHandling::compile(const Rule& rule, const KernelOptions& options) const {
  return detail::Access::kernel(
      std::make_shared<detail::Update>(data_, detail::with_stored_targets(rule), options));
}

// NOLINTNEXTLINE(*-exception-escape): it swaps arrays by name, not two objects.
void DataHandling::swap(const std::string& first, const std::string& second) const {
  data_->field(first)->exchange_with(*data_->field(second));
}

void DataHandling::synchronize(const std::string& name) const {
  data_->field(name)->synchronized();
}

void DataHandling::fill(const std::string& name, double value, const Slice& slice) const {
  FieldState& field = *data_->field(name);
  const detail::Strided part = strided(field, slice);
  const cl_ulong bits = bits_of(value, field);
  detail::fill(queue(), field.to_write(), part, bits);
}

void DataHandling::assign(const std::string& name, const algo::AnyArray& values,
                          const Slice& slice) const {
  FieldState& field = *data_->field(name);
  const detail::Strided part = strided(field, slice);
  const std::string function = fmt::format("assign to '{}'", name);
  const algo::detail::Checks checks(function, queue());
  checks.reachable({"values", values});
  checks.type({"values", values}, part.type);
  checks.size({"values", values}, part.size());
  unpack(queue(), values, field.to_write(), part);
}

algo::AnyArray DataHandling::gather_on_device(const std::string& name, const Slice& slice) const {
  FieldState& field = *data_->field(name);
  const detail::Strided part = strided(field, slice);
  return pack(queue(), readable(field, slice), part);
}

algo::AnyArray DataHandling::evaluate_on_device(DType dtype, const std::vector<Expr>& values,
                                                const Slice& slice,
                                                const Bindings& bindings) const {
  return detail::evaluate(*data_, dtype, values, slice, bindings);
}

std::vector<int> DataHandling::find(const Expr& condition, const Bindings& bindings) const {
  const detail::Grid& grid = *data_->grid;
  const auto places = download<std::int64_t>(algo::nonzero(
      queue(), evaluate_on_device(DType::uint8, {where(condition, 1, 0)}, {}, bindings)));
  std::vector<int> cells(places.size() * grid.axes);
  for (std::size_t k = 0; k < places.size(); ++k) {
    std::int64_t rest = places[k];
    for (std::size_t axis = grid.axes; axis-- > 0; rest /= grid.size[axis]) {
      cells[k * grid.axes + axis] = static_cast<int>(rest % grid.size[axis]);
    }
  }
  return cells;
}

double DataHandling::min(const std::string& name, const Slice& slice) const {
  return of_array(*data_, Statistic::min, name, slice);
}

double DataHandling::max(const std::string& name, const Slice& slice) const {
  return of_array(*data_, Statistic::max, name, slice);
}

double DataHandling::sum(const std::string& name, const Slice& slice) const {
  return of_array(*data_, Statistic::sum, name, slice);
}

double DataHandling::min(const Expr& value, const Slice& slice, const Bindings& bindings) const {
  return of_expression(*data_, Statistic::min, value, slice, bindings);
}

double DataHandling::max(const Expr& value, const Slice& slice, const Bindings& bindings) const {
  return of_expression(*data_, Statistic::max, value, slice, bindings);
}

double DataHandling::sum(const Expr& value, const Slice& slice, const Bindings& bindings) const {
  return of_expression(*data_, Statistic::sum, value, slice, bindings);
}

bool DataHandling::is_on_host(const std::string& name) const {
  return data_->field(name)->contents.on_host != nullptr;
}

detail::OpenArray DataHandling::open_on_host(const std::string& name, DType dtype) const {
  FieldState& field = *data_->field(name);
  if (field.format.dtype != dtype) {
    refuse("array '{}' holds {}, not {}", name, to_string(field.format.dtype), to_string(dtype));
  }
  report_watch();
  return field.open_on_host();
}

std::int64_t DataHandling::step() const {
  return data_->step;
}

void DataHandling::set_step(std::int64_t step) const {
  data_->step = step;
}

void DataHandling::report_watch() const {
  data_->report_watch();
}

void DataHandling::check_finite(const std::vector<std::string>& names) const {
  report_watch();
  for (const std::string& name : names.empty() ? this->names() : names) {
    if (!data_->field(name)->format.is_float()) continue;
    if (std::isfinite(min(name)) && std::isfinite(max(name))) continue;
    throw NotFiniteError(fmt::format("array '{}' holds NaN or infinity at step {}", name, step()),
                         name, step());
  }
}

}  // namespace ringlet::grid
