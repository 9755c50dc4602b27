#pragma once

#include <string>
#include <utility>

namespace ringlet::algo {

/// An associative operator in OpenCL C, where `Sum` names the type that it works on.
struct Operator {
  /// Addition.
  Operator() : Operator("a + b", "0", true) {}

  Operator(std::string expression, std::string neutral_value, bool commutes = false)
      : combine(std::move(expression)), neutral(std::move(neutral_value)), commutative(commutes) {}

  /// NaN wins in both, as in NumPy.
  static Operator min();
  static Operator max();

  std::string combine;  ///< An expression of `a`, the earlier part, and `b`, the later.
  std::string neutral;  ///< The value that changes no other.
  bool commutative;     ///< Allows a faster order.
};

}  // namespace ringlet::algo
