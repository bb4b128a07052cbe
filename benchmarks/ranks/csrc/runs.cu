#include <cub/device/device_run_length_encode.cuh>

#include "raw.h"

cudaError_t count_runs(void* scratch, size_t& bytes, const int* values, int* distinct, int* lengths,
                       int* run_count, int count, cudaStream_t stream) {
  return cub::DeviceRunLengthEncode::Encode(scratch, bytes, values, distinct, lengths, run_count,
                                            count, stream);
}
