#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// Which of the files that lie together are frames, so that each frame counts once.

namespace ringlet::io {

/// In any case, and also before ".gz" or ".bz2".
bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions);

/// Whether the name of `input`, or its "::/dataset", is that of HDF5.
bool is_named_as_hdf5(const std::string& input);

/// False for hidden files, text, pictures, masks and Ringlet's own results. What is in doubt stays
/// and fails when it is opened: skipping a damaged frame would renumber all those after it.
bool may_hold_frames(const std::string& path);

/// Keeps one name of each file that has several, through symbolic or hard links or packed copies.
void drop_second_names(std::vector<std::string>& files);

/// Drops the files whose frames are reached through another of `inputs`.
void drop_data_files(std::vector<std::string>& inputs);

/// The same, but it also drops files that are linked for a mask or the like, and second masters of
/// the same frames.
void drop_linked_files(std::vector<std::string>& files);

/// Drops the files of `unwanted`, under whatever name.
void drop_files(std::vector<std::string>& files, const std::vector<std::string>& unwanted);

}  // namespace ringlet::io
