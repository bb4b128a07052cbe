// The kernels that take plain pointers. With no scratch space, each only says how much it needs.
#pragma once

#include <cuda_runtime_api.h>

cudaError_t sort_pairs(void* scratch, size_t& bytes, const float* keys, float* sorted_keys,
                       const int* values, int* sorted_values, int count, cudaStream_t stream);

cudaError_t count_runs(void* scratch, size_t& bytes, const int* values, int* distinct, int* lengths,
                       int* run_count, int count, cudaStream_t stream);
