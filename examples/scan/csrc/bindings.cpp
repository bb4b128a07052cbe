#include <torch/extension.h>

#include "scan.h"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("running_sums", [](const at::Tensor& matrix) {
    TORCH_CHECK(matrix.dim() == 2, "running_sums takes a matrix");
    return matrix.is_cuda() && matrix.numel() ? running_sums_cuda(matrix) : matrix.cumsum(1);
  });
}
