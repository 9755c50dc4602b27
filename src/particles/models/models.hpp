#pragma once

#include "particles/run/model.hpp"

namespace ringlet::particles::detail {

const ModelType& custom_type();
const ModelType& fountain_type();
const ModelType& nbody_type();
const ModelType& sph_type();
const ModelType& tracers_type();

}  // namespace ringlet::particles::detail
