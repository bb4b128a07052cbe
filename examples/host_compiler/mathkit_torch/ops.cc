#include <ATen/core/Tensor.h>
#include <torch/csrc/utils/pybind.h>

PYBIND11_MODULE(_ops, module) {
  module.def("normalized", [](const at::Tensor& tensor) { return tensor.div(tensor.sum()); });
}
