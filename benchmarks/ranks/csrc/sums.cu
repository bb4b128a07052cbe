#include <ATen/Dispatch.h>

#include <cub/device/device_scan.cuh>

#include "tensors.h"

void running_sums(const at::Tensor& values, at::Tensor& sums) {
  AT_DISPATCH_FLOATING_TYPES(values.scalar_type(), "running_sums", [&] {
    const scalar_t* in = values.data_ptr<scalar_t>();
    scalar_t* out = sums.data_ptr<scalar_t>();
    with_scratch(values, [&](void* scratch, size_t& bytes, cudaStream_t stream) {
      return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, values.numel(), stream);
    });
  });
}
