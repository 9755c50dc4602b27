#include "xray/sinks/poni_output.hpp"

#include "io/formats/input_file.hpp"
#include "io/text_file.hpp"
#include "xray/sinks/stored_file.hpp"

namespace ringlet::xray {
namespace {

std::string as_comments(const std::string& path) {
  const io::Content content(path);
  io::TextLines lines(path, content, io::Letters::as_typed);
  std::string comments;
  while (const std::optional<std::string_view> line = lines.next()) {
    comments.append(line->starts_with('#') ? "" : "# ").append(*line).append("\n");
  }
  return comments;
}

}  // namespace

void save_poni(const std::string& path, const Geometry& geometry) {
  const std::string text = to_poni(geometry);
  io::OutputFile file = replace_own_kind(path, StoredKind::geometry);
  if (inspect_file(path).kind == StoredKind::geometry) file.write(as_comments(path));
  file.write(text);
  file.commit();
}

}  // namespace ringlet::xray
