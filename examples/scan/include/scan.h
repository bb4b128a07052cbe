#pragma once

#include <ATen/core/Tensor.h>

// The running sums along each row of a matrix on a GPU.
at::Tensor running_sums_cuda(const at::Tensor& matrix);
