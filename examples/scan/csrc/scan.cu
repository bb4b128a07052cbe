#include <ATen/Dispatch.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>

#include "scan.h"

template <typename T>
__global__ void sum_rows(T* x, int64_t rows, int64_t columns) {
  const int64_t row = int64_t{blockIdx.x} * TILE + threadIdx.x;
  if (row >= rows) return;
  T* values = x + row * columns;
  // For half, this + is ambiguous unless CUDA's own operators are turned off.
  for (int64_t i = 1; i < columns; ++i) values[i] = values[i] + values[i - 1];
}

at::Tensor running_sums_cuda(const at::Tensor& matrix) {
  const c10::cuda::CUDAGuard guard(matrix.device());
  at::Tensor sums = matrix.clone(at::MemoryFormat::Contiguous);
  const int64_t rows = sums.size(0);
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(sums.scalar_type(), "running_sums", [&] {
    sum_rows<<<(rows + TILE - 1) / TILE, TILE, 0, at::cuda::getCurrentCUDAStream()>>>(
        sums.data_ptr<scalar_t>(), rows, sums.size(1));
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return sums;
}
