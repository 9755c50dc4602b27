#pragma once

#include <string>
#include <vector>

#include "xray/job/parts.hpp"

namespace ringlet::xray {

/// The geometry and options as "key: value" lines, for the head of a text pattern.
std::vector<std::string> describe_as_lines(const JobOptions& options, const Setup& setup);
/// Further parts add the lines in which they differ from the first.
std::vector<std::string> describe_as_lines(const Parts& parts);

/// A JSON object of all that decides a run's numbers. Frame files stand in it by name, size and
/// time of change; masks and corrections by a digest of their pixels.
std::string describe_as_json(const Parts& parts);

/// Sixteen hexadecimal digits that stand for such a description.
std::string digest_of(const std::string& description);

}  // namespace ringlet::xray
