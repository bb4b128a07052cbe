// The kernels that take tensors.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAStream.h>

void running_sums(const at::Tensor& values, at::Tensor& sums);
void largest(const at::Tensor& values, at::Tensor& result);

// Calls one of CUB's functions twice: for the size of its scratch space, and for its work.
template <typename Call>
void with_scratch(const at::Tensor& beside, Call call) {
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream(beside.get_device());
  size_t bytes = 0;
  C10_CUDA_CHECK(call(nullptr, bytes, stream));
  at::Tensor scratch = at::empty({static_cast<int64_t>(bytes)}, beside.options().dtype(at::kByte));
  C10_CUDA_CHECK(call(scratch.data_ptr(), bytes, stream));
}
