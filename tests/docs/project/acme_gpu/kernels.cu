#include "acme_gpu/kernels.h"

__global__ void clear_kernel(float* values) { values[threadIdx.x] = 0; }

void clear(float* values) { clear_kernel<<<1, 32>>>(values); }
