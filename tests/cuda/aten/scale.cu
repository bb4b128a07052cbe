#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

template <typename T>
__global__ void twice_kernel(T* x) {
  // Ambiguous unless CUDA's own operators for half are turned off.
  x[threadIdx.x] = x[threadIdx.x] + x[threadIdx.x];
}

at::Tensor twice(at::Tensor x) {
  if (!x.is_cuda()) return x + x;
  const c10::cuda::CUDAGuard guard(x.device());
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "twice", [&] {
    twice_kernel<<<1, x.numel(), 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<scalar_t>());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return x;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("twice", twice); }
