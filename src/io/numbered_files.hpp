#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// Finding what earlier runs have left of a sequence of files.

namespace ringlet::io {

struct NumberedName {
  std::string plain;
  std::size_t number = 0;
};

/// The inverse of numbered_path: "x_0007.png" gives "x.png" and 7.
std::optional<NumberedName> split_numbered(const std::string& name);

/// A new name to write `target` under until it is whole:
/// ".<target>.<process>-<serial>@<host>.part".
std::string staged_name(const std::string& target);

/// The names of all entries, hidden ones too. A folder that cannot be listed has none.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// Whose staged files count as abandoned.
enum class Writers { dead, all };

/// Removes the files that an OutputFile has staged in `folder` for the names that `is_own` takes.
/// Writers::all is for a caller whose lock keeps others away: a process's number may be reused.
void remove_abandoned_parts(const std::filesystem::path& folder, Writers writers,
                            const std::function<bool(const std::string&)>& is_own);

/// A file that is already gone is no failure. Throws FileError.
void remove_file(const std::string& path);

}  // namespace ringlet::io
