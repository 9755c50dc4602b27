#pragma once

#include "ringlet/core/error.hpp"

namespace ringlet::io {

/// Compressed bytes that cannot be decoded. The caller knows the file and frame, and adds them.
class CodecError : public Error {
 public:
  using Error::Error;
};

}  // namespace ringlet::io
