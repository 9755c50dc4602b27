#include "ringlet/xray/integrator.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <mutex>

#include "ringlet/core/error.hpp"
#include "xray/engine/integrator_access.hpp"
#include "xray/engine/sieve.hpp"
#include "xray/geometry/pose.hpp"
#include "xray/geometry/validate.hpp"
#include "xray/moving/rig.hpp"
#include "xray/plan/mask.hpp"
#include "xray/plan/unit_traits.hpp"

namespace ringlet::xray {
namespace {

// An engine with all that it refers to: for the geometry itself, or for poses in its place.
struct Prepared {
  Prepared(Plan plan, const Corrections& corrections, const IntegratorOptions& options)
      : planned(std::in_place, std::move(plan), corrections, options.precision, options.queue),
        engine(planned->engine.get()),
        axes(planned->data().bins),
        shape(planned->plan.shape()) {}

  explicit Prepared(Rig made)
      : rig(std::move(made)),
        moving(make_moving_engine(*rig)),
        engine(moving.get()),
        axes(rig->axes),
        shape(rig->shape()) {}

  std::optional<PlannedEngine> planned;
  std::optional<Rig> rig;
  std::unique_ptr<Engine> moving;
  const Engine* engine;
  std::shared_ptr<const Axes> axes;
  Shape shape;
  std::shared_ptr<SpareSums> spare = std::make_shared<SpareSums>();
};

bool same_image(const std::shared_ptr<const Frames>& held, const FrameView& image) {
  if (!held || image.empty()) return !held && image.empty();
  return held->dtype() == image.dtype() && held->shape() == image.shape() && image.count() == 1 &&
         std::memcmp(held->view().data(), image.data(), image.frame_bytes()) == 0;
}

void require_pixels(Shape shape) {
  if (shape.size() == 0)
    throw ArgumentError(fmt::format("cannot integrate frames of {} pixels", to_string(shape)));
}

void validate(const BatchOptions& options, ErrorModel errors, Shape shape, std::size_t frames) {
  const std::vector<double>& factors = options.normalization_factors;
  if (factors.size() > 1 && factors.size() != frames) {
    throw ArgumentError(
        fmt::format("{} normalization factors do not fit {} frames", factors.size(), frames));
  }
  for (std::size_t frame = 0; frame < factors.size(); ++frame) {
    if (!std::isnormal(factors[frame])) {
      throw ArgumentError(fmt::format("cannot divide frame {} by a normalization factor of {}",
                                      frame, factors[frame]));
    }
  }
  if (!options.poses.empty() && options.poses.size() != frames) {
    throw ArgumentError(fmt::format("{} poses do not fit {} frames", options.poses.size(), frames));
  }
  const FrameView& variance = options.variance;
  if (errors != ErrorModel::variance) {
    if (!variance.empty()) throw ArgumentError("a variance array needs the error model 'variance'");
  } else if (variance.count() != frames || (frames > 0 && variance.shape() != shape)) {
    throw ArgumentError(fmt::format(
        "the error model 'variance' needs {} variance frames of {}, but there are {} of {}", frames,
        to_string(shape), variance.count(), to_string(variance.shape())));
  }
}

}  // namespace

class Integrator::Implementation {
 public:
  Implementation(PlanRecipe plan_recipe, IntegratorOptions integrator_options)
      : recipe(std::move(plan_recipe)), options(std::move(integrator_options)) {
    corrections.geometric.solid_angle = geometry() != nullptr;
    validate(options.average);
  }

  const Geometry* geometry() const { return recipe.geometry(); }

  void require_geometry(std::string_view what) const {
    if (geometry() == nullptr) {
      throw ArgumentError(
          fmt::format("{} needs a geometry, but the plan has only positions", what));
    }
  }

  // That of the last frames, or else the detector's.
  Shape shape() {
    const std::lock_guard lock(mutex_);
    if (plan_) return plan_->shape();
    if (moving_) return moving_->shape;
    return geometry() ? geometry()->detector.shape : std::get<1>(recipe.source)->shape;
  }

  void adopt(const Plan& plan) { plan_ = plan; }

  Plan plan(Shape shape) {
    const std::lock_guard lock(mutex_);
    return plan_for(shape);
  }

  std::shared_ptr<const Prepared> prepare(Shape shape, const BatchOptions& batch) {
    const bool moves = !batch.poses.empty();
    if (moves) require_geometry("a pose");
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Prepared>& held = moves ? moving_ : prepared_;
    if (!held || held->shape != shape) {
      held = nullptr;
      held = moves ? std::make_shared<const Prepared>(Rig(fitted(shape), corrections, options))
                   : std::make_shared<const Prepared>(plan_for(shape), corrections, options);
    }
    return held;
  }

  void outdate_plan() {
    plan_.reset();
    outdate_terms();
  }
  void outdate_terms() {
    prepared_ = nullptr;
    outdate_moving();
  }
  void outdate_moving() { moving_ = nullptr; }

  void set_image(std::string_view what, std::shared_ptr<const Frames>& held,
                 const FrameView& image) {
    if (same_image(held, image)) return;
    if (!image.empty()) require_image(what, image, image.shape());
    held = image.empty() ? nullptr : std::make_shared<const Frames>(image);
    outdate_terms();
  }

  PlanRecipe recipe;
  IntegratorOptions options;
  Corrections corrections;

 private:
  PlanRecipe fitted(Shape shape) const {
    PlanRecipe copy = recipe;
    if (auto* fitted_geometry = std::get_if<Geometry>(&copy.source)) {
      Detector& detector = fitted_geometry->detector;
      if (shape != detector.shape) detector = with_frame_shape(detector, shape);
    } else if (const Shape expected = std::get<1>(recipe.source)->shape; shape != expected) {
      throw ArgumentError(fmt::format("the frames are {} pixels, but the plan is for {}",
                                      to_string(shape), to_string(expected)));
    }
    return copy;
  }

  const Plan& plan_for(Shape shape) {
    if (plan_ && plan_->shape() == shape) return *plan_;
    return plan_.emplace(PlanAccess::build(fitted(shape)));
  }

  std::mutex mutex_;
  std::optional<Plan> plan_;
  std::shared_ptr<const Prepared> prepared_;
  std::shared_ptr<const Prepared> moving_;
};

void IntegratorAccess::share_images(Integrator& integrator, std::shared_ptr<const Frames> dark,
                                    std::shared_ptr<const Frames> flat,
                                    std::shared_ptr<const Frames> absorption) {
  Corrections& corrections = integrator.self_->corrections;
  corrections.dark = std::move(dark);
  corrections.flat = std::move(flat);
  corrections.absorption = std::move(absorption);
  integrator.self_->outdate_terms();
}

std::size_t IntegratorAccess::working_bytes(const Integrator& integrator, const FrameView& frames,
                                            const BatchOptions& options) {
  const std::shared_ptr<const Prepared> prepared =
      integrator.self_->prepare(frames.shape(), options);
  return (prepared->planned ? prepared->planned->terms.bytes() : frames.shape().size()) +
         prepared->engine->scratch_bytes(frames) +
         SpareSums::kept_bytes(frames.count() * sum_count * prepared->axes->size());
}

const compute::Device* IntegratorAccess::device(const Integrator& integrator) {
  const auto& queue = integrator.self_->options.queue;
  return queue ? &queue->device() : nullptr;
}

Markers IntegratorAccess::markers(const Integrator& integrator, DType dtype,
                                  const BatchOptions& options) {
  const Integrator::Implementation& self = *integrator.self_;
  return choose_markers(dtype, self.corrections.dummy, self.geometry(), options.markers,
                        options.saturation);
}

Patterns IntegratorAccess::integrate(const Integrator& integrator, const BatchPixels& pixels,
                                     DType dtype, Shape shape, std::size_t count,
                                     const BatchOptions& options, StageTimes* times) {
  const ErrorModel errors = integrator.self_->options.errors;
  const Average& average = integrator.self_->options.average;
  validate(options, errors, shape, count);
  require_spread(errors, average);
  if (integrator.self_->recipe.options.covariance) require_covariable(errors, average);
  const std::shared_ptr<const Prepared> prepared = integrator.self_->prepare(shape, options);
  if (prepared->rig) {
    const Rig& rig = *prepared->rig;
    validate(rig.geometry(), options.poses);
    for (const Pose& pose : options.poses) {
      if (!pose.wavelength)
        require_wavelength(with_pose(rig.geometry(), pose), rig.recipe.options.unit);
    }
  }
  PatternData result(prepared->axes, count, errors, prepared->spare);
  result.robust = !std::holds_alternative<Mean>(average);
  if (count > 0) {
    prepared->engine->sum({pixels, dtype, count, markers(integrator, dtype, options),
                           errors == ErrorModel::hybrid ? ErrorModel::poisson : errors,
                           options.variance, times, average, options.poses},
                          result);
  }
  const std::vector<double>& factors = options.normalization_factors;
  for (std::size_t frame = 0; frame < count && !factors.empty(); ++frame) {
    result.normalize(frame, factors[factors.size() == 1 ? 0 : frame]);
  }
  return std::move(result).finish();
}

Integrator::Integrator(const Geometry& geometry, const PlanOptions& plan,
                       const IntegratorOptions& options)
    : self_(std::make_unique<Implementation>(PlanRecipe{geometry, plan}, options)) {
  validate(geometry);
  validate(plan);
}

Integrator::Integrator(const Plan& plan, const IntegratorOptions& options)
    : self_(std::make_unique<Implementation>(PlanAccess::data(plan).recipe, options)) {
  self_->adopt(plan);
}

Integrator::Integrator(Integrator&&) noexcept = default;
Integrator& Integrator::operator=(Integrator&&) noexcept = default;
Integrator::~Integrator() = default;

Patterns Integrator::integrate(const FrameView& frames, const BatchOptions& options) const {
  require_pixels(frames.shape());
  return IntegratorAccess::integrate(*this, frames, frames.dtype(), frames.shape(), frames.count(),
                                     options);
}

Patterns Integrator::integrate(const compute::Buffer<std::byte>& frames, DType dtype, Shape shape,
                               const BatchOptions& options) const {
  require_pixels(shape);
  const std::size_t values = frames.size() / size_of(dtype);
  if (values % shape.size() != 0) {
    throw ArgumentError(
        fmt::format("{} values are not a whole number of {} frames", values, to_string(shape)));
  }
  return IntegratorAccess::integrate(*this, frames, dtype, shape, values / shape.size(), options);
}

Plan Integrator::plan() const {
  return self_->plan(self_->shape());
}

IntegratorState Integrator::state() const {
  const Corrections& corrections = self_->corrections;
  const auto& queue = self_->options.queue;
  IntegratorState state{
      .device =
          queue ? fmt::format("opencl:{} {}", queue->device().index, queue->device().name) : "cpu",
      .shape = self_->shape(),
      .plan = self_->recipe.options,
      .errors = self_->options.errors,
      .precision = self_->options.precision,
      .mask = self_->recipe.mask != nullptr,
      .dark = corrections.dark != nullptr,
      .flat = corrections.flat != nullptr,
      .absorption = corrections.absorption != nullptr,
      .solid_angle = corrections.geometric.solid_angle || corrections.solid_angle_image,
      .polarization = corrections.geometric.polarization,
      .dummy = corrections.dummy,
      .average = self_->options.average};
  state.sensor_efficiency = corrections.geometric.sensor_efficiency;
  state.bin_count = state.plan.edges.empty() ? state.plan.bins : state.plan.edges.size() - 1;
  if (state.plan.rows) state.bin_count *= std::max<std::size_t>(state.plan.rows->bins, 1);
  return state;
}

void Integrator::set_geometry(const Geometry& geometry) {
  self_->require_geometry("replacing the geometry");
  if (*self_->geometry() == geometry) return;
  validate(geometry);
  self_->recipe.source = geometry;
  self_->outdate_plan();
}

void Integrator::set_plan_options(const PlanOptions& options) {
  if (self_->recipe.options == options) return;
  validate(options);
  self_->recipe.options = options;
  self_->outdate_plan();
}

void Integrator::set_range(std::optional<Range> range) {
  PlanOptions options = self_->recipe.options;
  options.range = range;
  set_plan_options(options);
}

void Integrator::set_sector(std::optional<Range> degrees) {
  PlanOptions options = self_->recipe.options;
  options.sector = degrees;
  set_plan_options(options);
}

void Integrator::set_mask(const FrameView& mask) {
  std::shared_ptr<const Frames> copy = copy_mask(mask);
  if (same_image(self_->recipe.mask, copy ? copy->view() : FrameView())) return;
  self_->recipe.mask = std::move(copy);
  self_->outdate_plan();
}

void Integrator::set_dark(const FrameView& dark) {
  self_->set_image("dark", self_->corrections.dark, dark);
}

void Integrator::set_flat(const FrameView& flat) {
  self_->set_image("flat", self_->corrections.flat, flat);
}

void Integrator::set_absorption(const FrameView& absorption) {
  self_->set_image("absorption", self_->corrections.absorption, absorption);
}

void Integrator::set_solid_angle_image(const FrameView& solid_angle) {
  self_->set_image("solid angle", self_->corrections.solid_angle_image, solid_angle);
  if (std::exchange(self_->corrections.geometric.solid_angle, false)) self_->outdate_terms();
}

void Integrator::set_solid_angle(bool correct) {
  if (correct) self_->require_geometry("the solid angle");
  self_->set_image("solid angle", self_->corrections.solid_angle_image, {});
  if (std::exchange(self_->corrections.geometric.solid_angle, correct) != correct)
    self_->outdate_terms();
}

void Integrator::set_polarization(std::optional<Polarization> polarization) {
  if (polarization) {
    self_->require_geometry("polarization");
    validate(*polarization);
  }
  if (std::exchange(self_->corrections.geometric.polarization, polarization) != polarization) {
    self_->outdate_terms();
  }
}

void Integrator::set_sensor_efficiency(bool correct) {
  if (correct) self_->require_geometry("sensor efficiency");
  if (std::exchange(self_->corrections.geometric.sensor_efficiency, correct) != correct) {
    self_->outdate_terms();
  }
}

void Integrator::set_dummy(std::optional<Dummy> dummy) {
  if (dummy) validate(*dummy);
  if (std::exchange(self_->corrections.dummy, dummy) != dummy &&
      (self_->corrections.flat || self_->corrections.dark)) {
    self_->outdate_terms();
  }
}

void Integrator::set_average(const Average& average) {
  validate(average);
  if (std::exchange(self_->options.average, average) != average) self_->outdate_moving();
}

void Integrator::set_errors(ErrorModel errors) {
  self_->options.errors = errors;
}

}  // namespace ringlet::xray
