#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/output_file.hpp"
#include "ringlet/core/dtype.hpp"

// What VTK's XML formats share.
namespace ringlet::io {

struct VtkArray {
  std::string name;  ///< Printable UTF-8.
  DType dtype;
  std::size_t components;

  /// Called when it is this array's turn, so that only one is in memory.
  std::function<std::vector<std::byte>()> values;
};

/// Places arrays in the appended data, in the order in which they will be written.
class VtkLayout {
 public:
  /// The line that declares the next array.
  std::string declare(const VtkArray& array, std::size_t tuples);

 private:
  std::uint64_t offset_ = 0;
};

/// Throws ArgumentError for control characters and invalid UTF-8, which XML has no way to write.
void check_xml_name(std::string_view name);

/// `text` as the value of an XML attribute, after that check.
std::string xml_escaped(std::string_view text);

/// Writes all that comes before the appended data. Each of `attributes` follows a space.
void begin_vtk_data(OutputFile& file, std::string_view type, std::string_view attributes,
                    double time, std::string_view piece);

/// Writes the array's length and returns its values, for the caller to write. Throws ArgumentError
/// unless they are `tuples` tuples.
std::vector<std::byte> begin_vtk_array(OutputFile& file, const VtkArray& array, std::size_t tuples);

void end_vtk_data(OutputFile& file);

}  // namespace ringlet::io
