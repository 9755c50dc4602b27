#pragma once

#include "particles/run/model.hpp"

namespace ringlet::particles::detail {

const ModelType& custom_type();
const ModelType& fountain_type();
const ModelType& nbody_type();
const ModelType& sph_type();
const ModelType& tracers_type();
const ModelType& gas_type();
const ModelType& boids_type();
const ModelType& macrospin_type();
const ModelType& charged_type();
const ModelType& depth_type();
const ModelType& curve_type();

}  // namespace ringlet::particles::detail
