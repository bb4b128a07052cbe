#include <pybind11/pybind11.h>

namespace py = pybind11;

struct Point {};
struct Line {};

// The module and its submodule name each other's types, which stubs do by the full module name.
PYBIND11_MODULE(_shapes, module) {
  module.attr("UNIT") = py::module_::import("units").attr("UNIT");
  py::module_ lines = module.def_submodule("lines");
  py::class_<Point>(module, "Point").def(py::init<>());
  py::class_<Line>(lines, "Line");
  module.def("through", [](const Point&) { return Line(); });
  lines.def("start", [](const Line&) { return Point(); });
}
