#include <cuda_runtime.h>
#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>

#include <algorithm>

#include "fused/swiglu.h"

namespace fused {
namespace {

constexpr int64_t kThreads = 256, kMostBlocks = 1 << 16;

template <typename Step>
__global__ void for_each_element(int64_t size, Step step) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < size; i += stride) step(i);
}

struct Cuda {
  template <typename Step>
  static void each(const Tensor& tensor, Step step) {
    const int64_t size = tensor.numel();
    if (size == 0) return;
    const torch::stable::accelerator::DeviceGuard guard(tensor.get_device_index());
    void* stream = nullptr;
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(tensor.get_device_index(), &stream));
    const int64_t blocks = std::min((size + kThreads - 1) / kThreads, kMostBlocks);
    for_each_element<<<blocks, kThreads, 0, static_cast<cudaStream_t>(stream)>>>(size, step);
    const cudaError_t status = cudaGetLastError();
    STD_TORCH_CHECK(status == cudaSuccess, "swiglu: ", cudaGetErrorString(status));
  }
};

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(fused, CUDA, m) {
  m.impl("swiglu", TORCH_BOX(&forward<Cuda>));
  m.impl("swiglu_backward", TORCH_BOX(&backward<Cuda>));
}

}  // namespace fused
