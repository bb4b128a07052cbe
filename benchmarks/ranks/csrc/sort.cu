#include <cub/device/device_radix_sort.cuh>

#include "raw.h"

cudaError_t sort_pairs(void* scratch, size_t& bytes, const float* keys, float* sorted_keys,
                       const int* values, int* sorted_values, int count, cudaStream_t stream) {
  return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                         count, 0, 32, stream);
}
