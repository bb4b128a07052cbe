#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include "examples/pocketlib/registry.h"

namespace nb = nanobind;

NB_MODULE(_core, module) {
  module.def(
      "evaluate",
      [](const std::string& name, double left, double right) {
        const pocket::Operation operation = pocket::Find(name);
        if (!operation) throw nb::key_error(name.c_str());
        return operation(left, right);
      },
      nb::arg("name"), nb::arg("left"), nb::arg("right"));
}
