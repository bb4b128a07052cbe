#include <torch/csrc/utils/pybind.h>

#include "raw.h"
#include "tensors.h"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("running_sums", &running_sums);
  m.def("largest", &largest);
  m.def("sort_pairs", [](at::Tensor keys, at::Tensor sorted, at::Tensor values, at::Tensor moved) {
    with_scratch(keys, [&](void* scratch, size_t& bytes, cudaStream_t stream) {
      return sort_pairs(scratch, bytes, keys.data_ptr<float>(), sorted.data_ptr<float>(),
                        values.data_ptr<int>(), moved.data_ptr<int>(), keys.numel(), stream);
    });
  });
  m.def("count_runs", [](at::Tensor values, at::Tensor distinct, at::Tensor lengths, at::Tensor n) {
    with_scratch(values, [&](void* scratch, size_t& bytes, cudaStream_t stream) {
      return count_runs(scratch, bytes, values.data_ptr<int>(), distinct.data_ptr<int>(),
                        lengths.data_ptr<int>(), n.data_ptr<int>(), values.numel(), stream);
    });
  });
}
