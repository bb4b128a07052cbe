#include <ATen/Dispatch.h>

#include <cub/device/device_reduce.cuh>

#include "tensors.h"

void largest(const at::Tensor& values, at::Tensor& result) {
  AT_DISPATCH_FLOATING_TYPES(values.scalar_type(), "largest", [&] {
    const scalar_t* in = values.data_ptr<scalar_t>();
    scalar_t* out = result.data_ptr<scalar_t>();
    with_scratch(values, [&](void* scratch, size_t& bytes, cudaStream_t stream) {
      return cub::DeviceReduce::Max(scratch, bytes, in, out, values.numel(), stream);
    });
  });
}
