#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ringlet/xray/integrator.hpp"
#include "xray/job/inputs.hpp"
#include "xray/job/options.hpp"

namespace ringlet::xray {

/// What a job's files say about how to integrate. Images that are not used are empty.
struct Setup {
  Geometry geometry;        ///< fitted to the frames' shape, and in the first selected frame's pose
  std::vector<Pose> poses;  ///< of all frames of the inputs, selected or not; or none
  PlanOptions plan;
  Frames mask;                      ///< the user's and the inputs' own; without the detector's gaps
  Frames file_mask;                 ///< only the inputs' own
  std::vector<Frames> given_masks;  ///< those of the options' files, turned
  bool has_posed_wavelength = false;
  Frames dark;
  Frames flat;
  Frames absorption;
  /// Decisions taken on the user's behalf, a line each.
  std::vector<std::string> notes;
};

/// Reads the geometry, edges, masks and corrections. What is wrong in a file is a FileError.
Setup read_setup(const JobOptions& options, const Inputs& inputs);

/// Refuses a mask or an assumed orientation that the first selected frame contradicts.
void check_first_frame(const JobOptions& options, const Inputs& inputs, const Setup& setup);

/// Refuses an input that records another wavelength than the geometry's, unless the user has
/// stated one.
void check_wavelength(const JobOptions& options, const Setup& setup, const io::FrameFile& file);

/// Those of the selected frames, in their order.
std::vector<Pose> selected_poses(const Inputs& inputs, const Setup& setup);

/// What keeps the job from doing without plans on that device, as what_needs_plans gives it.
std::string what_needs_plans(const JobOptions& options, const Setup& setup,
                             const compute::Device* device);

/// Refuses a plan without weights, with the span that the detector does cover.
Plan build_plan(const JobOptions& options, const Inputs& inputs, const Setup& setup);

Integrator make_integrator(const JobOptions& options, const Setup& setup, const Plan& plan,
                           std::optional<compute::Queue> queue);

}  // namespace ringlet::xray
