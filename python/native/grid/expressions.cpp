#include <map>

#include "grid/expression/node.hpp"
#include "handles.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using namespace grid;
using Indices = std::vector<std::size_t>;

HeldExpr unary(const std::string& name, const HeldExpr& a) {
  static const std::map<std::string, Expr (*)(const Expr&)> functions{{"-", operator- },
                                                                       {"~", operator!},
                                                                        {"abs", abs},
                                                                        {"floor", floor},
                                                                        {"ceil", ceil},
                                                                        {"sqrt", sqrt},
                                                                        {"exp", exp},
                                                                        {"log", log},
                                                                        {"sin", sin},
                                                                        {"cos", cos},
                                                                        {"tan", tan},
                                                                        {"asin", asin},
                                                                        {"acos", acos},
                                                                        {"atan", atan},
                                                                        {"sinh", sinh},
                                                                        {"cosh", cosh},
                                                                        {"tanh", tanh},
                                                                        {"erf", erf},
                                                                        {"to_integer", to_integer}};
  return functions.at(name)(*a);
}

HeldExpr binary(const std::string& name, const HeldExpr& a, const HeldExpr& b) {
  static const std::map<std::string, Expr (*)(const Expr&, const Expr&)> functions{
      {"+", operator+ },
       {"-", operator- },
        {"*", operator* },
         {"/", operator/ },
          {"%", operator% }, {"//", floor_divide}, {"**", pow},
           {"<", operator<},
            {"<=", operator<= },
             {"==", operator== },
              {"!=", operator!= },
               {"&", operator&& },
                {"|", operator|| }, {"minimum", minimum}, {"maximum", maximum}, {"atan2", atan2}};
  return functions.at(name)(*a, *b);
}

template <class T>
HeldExpr constant(T value) {
  return Expr(value);
}

void bind_field(nb::module_& module) {
  nb::class_<HeldField>(module, "Field")
      .def_prop_ro("name", [](const HeldField& field) { return field->name(); })
      .def_prop_ro("links", [](const HeldField& field) { return field->links(); })
      .def_prop_ro(
          "axes",
          [](const HeldField& field) { return grid::detail::Access::state(*field)->grid->axes; })
      .def_prop_ro("options",
                   [](const HeldField& field) {
                     const ArrayOptions& options = field->options();
                     return std::tuple(options.components,
                                       static_cast<int>(options.dtype.value_or(DType::float64)),
                                       options.ghost_layers, options.layout == Layout::interleaved,
                                       options.links, options.flux, options.checkpoint);
                   })
      .def(
          "cell",
          [](const HeldField& field, const Offset& offset) -> HeldExpr { return (*field)[offset]; },
          "offset"_a)
      .def(
          "link",
          [](const HeldField& field, const Offset& direction,
             const Indices& component) -> HeldExpr { return field->link(direction, component); },
          "direction"_a, "component"_a)
      .def(
          "at",
          [](const HeldField& field, const nb::list& position, const Indices& component,
             bool nearest) -> HeldExpr {
            return field->at(to_exprs(position), component,
                             nearest ? Interpolation::nearest : Interpolation::linear);
          },
          "position"_a, "component"_a, "nearest"_a);
}

}  // namespace

Slice to_slice(const SliceCode& code) {
  const auto& [ranges, ghosts, component] = code;
  Slice slice{{}, ghosts, component};
  for (const auto& [begin, end, step, is_index] : ranges) {
    slice.ranges.push_back(is_index ? Range(begin.value_or(0)) : Range(begin, end, step));
  }
  return slice;
}

std::vector<Expr> to_exprs(const nb::list& exprs) {
  std::vector<Expr> all;
  for (const nb::handle expr : exprs) all.push_back(*nb::cast<const HeldExpr&>(expr));
  return all;
}

Rule to_rule(const nb::list& pairs) {
  Rule rule;
  for (const nb::handle pair : pairs) {
    rule.push_back({*nb::cast<const HeldExpr&>(pair[0]), *nb::cast<const HeldExpr&>(pair[1])});
  }
  return rule;
}

Bindings to_bindings(const nb::dict& values) {
  Bindings bindings;
  for (const auto& [name, value] : values) {
    if (nb::isinstance<HeldField>(value)) {
      bindings.emplace_back(nb::cast<std::string>(name), *nb::cast<const HeldField&>(value));
    } else {
      bindings.emplace_back(nb::cast<std::string>(name), nb::cast<double>(value));
    }
  }
  return bindings;
}

void bind_expressions(nb::module_& module) {
  nb::class_<HeldExpr>(module, "Expr")
      .def("text", [](const HeldExpr& expr) { return to_string(*expr); })
      .def(
          "component",
          [](const HeldExpr& expr, const Indices& indices) -> HeldExpr {
            return expr->component(indices);
          },
          "indices"_a);
  bind_field(module);
  module.def("boolean", constant<bool>, "value"_a);
  module.def("integer", constant<std::int64_t>, "value"_a);
  module.def("real", constant<double>, "value"_a);
  module.def("unary", unary, "name"_a, "a"_a);
  module.def("binary", binary, "name"_a, "a"_a, "b"_a);
  module.def(
      "where",
      [](const HeldExpr& condition, const HeldExpr& a, const HeldExpr& b) -> HeldExpr {
        return where(*condition, *a, *b);
      },
      "condition"_a, "a"_a, "b"_a);
  module.def(
      "parameter",
      [](const std::string& name, bool integer) -> HeldExpr {
        return integer ? integer_parameter(name) : parameter(name);
      },
      "name"_a, "integer"_a);
  module.def(
      "named",
      [](const std::string& name, const HeldExpr& expr) -> HeldExpr { return named(name, *expr); },
      "name"_a, "expr"_a);
  module.def(
      "link_data", [](std::size_t column) -> HeldExpr { return link_data(column); }, "column"_a);
  module.def(
      "shift",
      [](const HeldExpr& expr, const Offset& offset, bool halfway) -> HeldExpr {
        return halfway ? midway(*expr, offset) : shift(*expr, offset);
      },
      "expr"_a, "offset"_a, "halfway"_a);
  module.def(
      "derivative",
      [](const HeldExpr& expr, std::size_t axis, std::size_t order, std::size_t accuracy,
         int difference) -> HeldExpr {
        return derivative(*expr, axis, {order, accuracy, static_cast<Difference>(difference)});
      },
      "expr"_a, "axis"_a, "order"_a, "accuracy"_a, "difference"_a);
  module.def(
      "gradient",
      [](const HeldExpr& expr, std::size_t accuracy) {
        nb::list all;
        for (const Expr& part : gradient(*expr, accuracy)) all.append(HeldExpr(part));
        return all;
      },
      "expr"_a, "accuracy"_a);
  module.def(
      "divergence",
      [](const nb::list& vector, std::size_t accuracy) -> HeldExpr {
        return divergence(to_exprs(vector), accuracy);
      },
      "vector"_a, "accuracy"_a);
  module.def(
      "laplacian",
      [](const HeldExpr& expr, std::size_t accuracy) -> HeldExpr {
        return laplacian(*expr, accuracy);
      },
      "expr"_a, "accuracy"_a);
}

}  // namespace ringlet::python
