#include <torch/csrc/stable/library.h>

#include "fused/swiglu.h"

namespace fused {
namespace {

struct Cpu {
  static constexpr int64_t kElementsPerTask = 1 << 14;

  template <typename Step>
  static void each(const Tensor& tensor, Step step) {
    torch::stable::parallel_for(0, tensor.numel(), kElementsPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) step(i);
    });
  }
};

}  // namespace

STABLE_TORCH_LIBRARY(fused, m) {
  m.def("swiglu(Tensor gate, Tensor up) -> Tensor");
  m.def("swiglu_backward(Tensor grad, Tensor gate, Tensor up) -> (Tensor, Tensor)");
}

STABLE_TORCH_LIBRARY_IMPL(fused, CPU, m) {
  m.impl("swiglu", TORCH_BOX(&forward<Cpu>));
  m.impl("swiglu_backward", TORCH_BOX(&backward<Cpu>));
}

}  // namespace fused
