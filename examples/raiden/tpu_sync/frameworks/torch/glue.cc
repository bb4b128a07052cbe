#include "examples/raiden/tpu_sync/frameworks/torch/glue.h"

#include <ATen/EmptyTensor.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/version.h>

#include <stdexcept>

namespace glue {

const char* TorchRelease() { return TORCH_VERSION; }

at::TensorBase ContiguousHostTensor(PyObject* object) {
  if (!THPVariable_Check(object)) throw std::invalid_argument("expected a torch.Tensor");
  const at::Tensor& tensor = THPVariable_Unpack(object);
  if (!tensor.is_cpu() || tensor.layout() != c10::kStrided || tensor.is_quantized()) {
    throw std::invalid_argument("expected a dense tensor in host memory");
  }
  return tensor.resolve_conj().resolve_neg().contiguous();
}

at::TensorBase EmptyHostTensor(c10::IntArrayRef sizes, c10::ScalarType type) {
  return at::detail::empty_cpu(sizes, type);
}

PyObject* ToPython(const at::TensorBase& tensor) { return THPVariable_Wrap(tensor); }

}  // namespace glue
