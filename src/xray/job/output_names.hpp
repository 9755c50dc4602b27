#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "xray/job/row_origins.hpp"
#include "xray/sinks/series.hpp"

namespace ringlet::xray {

/// One spelling of a file that need not exist.
std::filesystem::path resolved(const std::string& path);

/// Throws ArgumentError if a job's two products would share a file.
void require_own_name(const JobOptions& options);

/// Turns an output that is a folder into files in it that are named after the inputs. With
/// `beside_inputs`, a job without an output writes where pyFAI-integrate does.
void resolve_output(JobOptions& job, bool beside_inputs);

/// The file for one of `rows`, if each has its own. In an output such as "folder/*.dat", the star
/// stands for the input's name; without a folder, that of the input is meant.
std::string row_file_name(const JobOptions& job, const RowOrigins& rows, std::size_t row);

/// The key of that file's header which has the number in its name, or `no_series`.
std::string_view numbering_of(const JobOptions& job, const RowOrigins& rows, std::size_t row);

/// The names of those files without their numbers.
Series series_of(const JobOptions& job, const Inputs& inputs);

/// Throws ArgumentError if two rows would share a file.
void require_distinct_names(const JobOptions& job, const RowOrigins& rows);

}  // namespace ringlet::xray
