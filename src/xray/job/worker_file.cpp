#include "xray/job/worker_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "ringlet/core/error.hpp"
#include "xray/geometry/typed_json.hpp"

namespace ringlet::xray {
namespace {

std::string joined_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  return text;
}

nlohmann::json parse(const std::string& path, const std::string& text) {
  if (!starts_as_json(text)) {
    throw FileError(path,
                    "is not a pyFAI configuration, which is JSON and starts with '{'; a PONI file "
                    "goes with --poni");
  }
  try {
    return nlohmann::json::parse(as_strict_json(text));
  } catch (const ArgumentError& error) {
    throw FileError(path, error.what());
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    const std::string_view cause = trim(what.substr(what.find(']') + 1, 200));
    throw FileError(path, fmt::format("is not valid JSON: {}", printable(cause)));
  }
}

std::string text_of(const nlohmann::json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  const auto& text = value.get_ref<const std::string&>();
  return lower_case(text) == "none" ? "" : text;
}

}  // namespace

WorkerFile::WorkerFile(std::string path, const std::vector<std::string>& lines)
    : path_(std::move(path)) {
  const auto add = [&](const std::string& key, const nlohmann::json& given) {
    if (given.empty() || text_of(given).empty()) return;
    Value& value = values_[key] = {.json = given.dump()};
    for (const nlohmann::json& item : given.is_array() ? given : nlohmann::json::array({given})) {
      value.items.push_back(text_of(item));
      if (value.items.back().find('\0') != std::string::npos)
        refuse(key, "which holds a zero byte");
    }
  };
  const nlohmann::json settings = parse(path_, joined_lines(lines));
  for (const auto& entry : settings.items()) {
    const std::string& key = entry.key();
    if (entry.value().is_object() && (key == "poni" || key == "method" || key == "extra_options")) {
      for (const auto& member : entry.value().items()) {
        add(fmt::format("{}.{}", key, member.key()), member.value());
      }
    } else {
      add(key, entry.value());
    }
  }
  check_kind();
}

bool WorkerFile::is_json(const std::vector<std::string>& lines) {
  return starts_as_json(joined_lines(lines));
}

void WorkerFile::check_kind() {
  const std::string application = text("application");
  if (!application.empty() && application != "pyfai-integrate" && application != "worker" &&
      application != "poni") {
    refuse("application", "but only pyfai-integrate, worker and poni are supported");
  }
  const std::size_t version = count("version").value_or(1);
  if (version < 1 || version > 5) refuse("version", "but only 1 to 5 are supported");
  version_ = static_cast<int>(version);
}

std::vector<std::string> WorkerFile::keys(std::string_view prefix) const {
  std::vector<std::string> found;
  for (const auto& [key, value] : values_) {
    if (key.starts_with(prefix)) found.push_back(key);
  }
  return found;
}

const WorkerFile::Value* WorkerFile::take(const std::string& key) {
  used_.insert(key);
  const auto entry = values_.find(key);
  return entry == values_.end() ? nullptr : &entry->second;
}

std::string WorkerFile::json(const std::string& key) {
  const Value* value = take(key);
  return value ? value->json : "";
}

std::vector<std::string> WorkerFile::list(const std::string& key) {
  const Value* value = take(key);
  return value ? value->items : std::vector<std::string>();
}

std::string WorkerFile::text(const std::string& key) {
  const Value* value = take(key);
  if (value == nullptr) return {};
  if (value->json.starts_with('[') || value->json.starts_with('{')) {
    refuse(key, "but must be a single value");
  }
  return value->items.front();
}

std::vector<std::optional<double>> WorkerFile::numbers(const std::string& key) {
  std::vector<std::optional<double>> values;
  for (const std::string& item : list(key)) {
    values.push_back(parse_number(trim(item)));
    if (!values.back() && !item.empty()) refuse(key, "where a number is needed");
  }
  return values;
}

std::optional<double> WorkerFile::number(const std::string& key) {
  return text(key).empty() ? std::nullopt : numbers(key).front();
}

std::optional<std::size_t> WorkerFile::count(const std::string& key) {
  const std::optional<double> value = number(key);
  if (!value) return {};
  if (*value < 0 || *value > 1e15 || *value != std::floor(*value)) {
    refuse(key, "but must be a whole number of 0 or more");
  }
  return static_cast<std::size_t>(*value);
}

std::optional<bool> WorkerFile::flag(const std::string& key) {
  const std::string word = lower_case(trim(text(key)));
  if (word.empty()) return {};
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  refuse(key, "but must be true or false");
}

void WorkerFile::skip(const std::string& key) {
  used_.insert(key);
  for (const std::string& member : keys(key + ".")) used_.insert(member);
}

std::vector<std::string> WorkerFile::unused_keys() const {
  std::vector<std::string> unused = keys("");
  std::erase_if(unused, [&](const std::string& key) { return used_.contains(key); });
  return unused;
}

void WorkerFile::refuse(const std::string& key, std::string_view cause) const {
  const std::string value = has(key) ? values_.at(key).json.substr(0, 80) : "absent";
  throw FileError(path_, printable(fmt::format("\"{}\" is {}, {}", key, value, cause)));
}

}  // namespace ringlet::xray
