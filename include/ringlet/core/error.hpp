#pragma once

#include <stdexcept>
#include <string>

namespace ringlet {
inline namespace core {

/// The root of every exception that Ringlet throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong call: a value out of range, or arguments that contradict each other.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A file that cannot be read, understood or written. The message is "<path>: <cause>".
class FileError : public Error {
 public:
  FileError(const std::string& path, const std::string& cause)
      : Error(path + ": " + cause), path_(path) {}

  const std::string& path() const { return path_; }
  std::string cause() const { return what() + path_.size() + 2; }

 private:
  std::string path_;
};

}  // namespace core
}  // namespace ringlet
