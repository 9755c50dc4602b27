#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringlet::particles::detail {

/// OpenCL C for each of the formulas that commas part in `text`, as in "sin(2*x - t), x^2". Each
/// letter of `variables` is a `real` of that name. The result is built from a fixed vocabulary, so
/// no text of the user's reaches a kernel. Throws ArgumentError, which names `option` and the
/// place.
std::vector<std::string> translate_formulas(std::string_view option, std::string_view text,
                                            std::string_view variables);

/// As a real4, with 0 for the lanes beyond them.
std::string as_vector(std::vector<std::string> components);

}  // namespace ringlet::particles::detail
