#include <nanobind/stl/string.h>

#include <exception>

#include "bindings.hpp"
#include "convert.hpp"
#include "ringlet/compute/error.hpp"
#include "ringlet/grid/error.hpp"

namespace ringlet::python {
namespace {

void set_error(const char* kind, const Error& error, const std::string* path = nullptr) {
  const nb::object exception =
      nb::module_::import_("ringlet._errors")
          .attr("from_native")(kind, to_text(error.what()), path ? to_text(*path) : nb::none());
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

}  // namespace

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ArgumentError& error) {
      set_error("argument", error);
    } catch (const FileError& error) {
      set_error("file", error, &error.path());
    } catch (const compute::DeviceError& error) {
      set_error("device", error);
    } catch (const grid::NotFiniteError& error) {
      const nb::object exception =
          nb::module_::import_("ringlet._errors")
              .attr("not_finite")(error.what(), error.array(), error.step());
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
    } catch (const Error& error) {
      set_error("other", error);
    }
  });
}

}  // namespace ringlet::python
