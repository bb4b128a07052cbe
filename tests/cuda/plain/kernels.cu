#include <cassert>
#include <string_view>

#include "tests/cuda/plain/kernels.h"
#include "tests/cuda/plain/scale.cuh"

static_assert(std::string_view(FROM_COPTS) == "a, b $c");
static_assert(FROM_LOCAL_DEFINES == 2 && FROM_NVCCOPTS == 3);

namespace {

__device__ int calls;

__global__ void scale_kernel(float* x) {
  assert(x);
  x[threadIdx.x] = scaled(x[calls++]);
}

}  // namespace

void scale(float* x) { scale_kernel<<<1, 32>>>(x); }

// It needs no GPU.
int runtime_version() {
  int version = 0;
  cudaRuntimeGetVersion(&version);
  return version;
}
