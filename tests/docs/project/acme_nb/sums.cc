#include <nanobind/nanobind.h>

NB_MODULE(_sums, module) {
  module.def("add", [](int left, int right) { return left + right; });
}
