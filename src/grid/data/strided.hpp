#pragma once

#include "grid/data/field_state.hpp"
#include "ringlet/algo/reduce.hpp"

// Work on a slice of a buffer, by kernels that serve any slice.

namespace ringlet::grid::detail {

/// Numbers in a buffer, along three axes of cells and then one of components.
struct Strided {
  algo::Type type;
  cl_long first = 0;
  cl_long4 counts{{1, 1, 1, 1}};
  cl_long4 strides{};

  std::size_t size() const;
  std::size_t bytes() const { return size() * type.size(); }
};

Strided strided(const FieldState& field, const Slice& slice);

/// One column of a whole array that has so many.
Strided column_of(const algo::AnyArray& dense, std::size_t column = 0, std::size_t columns = 1);

algo::AnyArray pack(const compute::Queue& queue, const compute::Buffer<std::byte>& buffer,
                    const Strided& part);
void unpack(const compute::Queue& queue, const algo::AnyArray& dense,
            const compute::Buffer<std::byte>& buffer, const Strided& part);

/// `bits` starts with the bytes of one number.
void fill(const compute::Queue& queue, const compute::Buffer<std::byte>& buffer,
          const Strided& part, cl_ulong bits);

using algo::detail::Statistic;
double reduce(const compute::Queue& queue, Statistic statistic,
              const compute::Buffer<std::byte>& buffer, const Strided& part);

/// Fills the ghost layers of the periodic axes.
void copy_images(const Grid& grid, const Format& format, const compute::Buffer<std::byte>& buffer);

}  // namespace ringlet::grid::detail
