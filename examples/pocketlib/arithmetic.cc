#include <nanobind/nanobind.h>

#include "examples/pocketlib/registry.h"

NB_MODULE(_arithmetic, module) {
  module.def("register", [] {
    pocket::Register("add", [](double left, double right) { return left + right; });
    pocket::Register("multiply", [](double left, double right) { return left * right; });
  });
}
