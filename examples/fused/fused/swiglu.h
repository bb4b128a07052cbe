// SwiGLU, silu(gate) * up, for one element. Both devices compute with these.
#pragma once

#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/ScalarType.h>
#include <torch/headeronly/macros/Macros.h>

#include <cmath>
#include <tuple>

namespace fused {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

template <typename T>
C10_HOST_DEVICE T sigmoid(T x) {
  return T(1) / (T(1) + std::exp(-x));
}

template <typename T>
struct Forward {
  const T *gate, *up;
  T* out;

  C10_HOST_DEVICE void operator()(int64_t i) const { out[i] = gate[i] * sigmoid(gate[i]) * up[i]; }
};

// It computes the sigmoid again, so the forward pass keeps nothing but its inputs.
template <typename T>
struct Backward {
  const T *grad, *gate, *up;
  T *grad_gate, *grad_up;

  C10_HOST_DEVICE void operator()(int64_t i) const {
    const T s = sigmoid(gate[i]);
    grad_gate[i] = grad[i] * up[i] * s * (T(1) + gate[i] * (T(1) - s));
    grad_up[i] = grad[i] * gate[i] * s;
  }
};

inline Tensor contiguous_like(const Tensor& tensor, const Tensor& gate) {
  STD_TORCH_CHECK(tensor.sizes().equals(gate.sizes()) && tensor.scalar_type() == gate.scalar_type() &&
                      tensor.device() == gate.device(),
                  "swiglu takes tensors of one shape, dtype and device");
  return torch::stable::contiguous(tensor);
}

// Calls `work` with a value of the tensor's element type.
template <typename Work>
void with_dtype(const Tensor& tensor, Work work) {
  if (tensor.scalar_type() == ScalarType::Float) return work(float());
  STD_TORCH_CHECK(tensor.scalar_type() == ScalarType::Double, "swiglu takes float32 or float64");
  work(double());
}

// `Device::each(tensor, f)` calls f(i) for the index of each element.
template <typename Device>
Tensor forward(const Tensor& any_gate, const Tensor& any_up) {
  const Tensor gate = torch::stable::contiguous(any_gate), up = contiguous_like(any_up, gate);
  Tensor out = torch::stable::empty_like(gate);
  with_dtype(gate, [&](auto zero) {
    using T = decltype(zero);
    Device::each(gate, Forward<T>{gate.const_data_ptr<T>(), up.const_data_ptr<T>(), out.mutable_data_ptr<T>()});
  });
  return out;
}

template <typename Device>
std::tuple<Tensor, Tensor> backward(const Tensor& any_grad, const Tensor& any_gate, const Tensor& any_up) {
  const Tensor gate = torch::stable::contiguous(any_gate);
  const Tensor grad = contiguous_like(any_grad, gate), up = contiguous_like(any_up, gate);
  Tensor grad_gate = torch::stable::empty_like(gate), grad_up = torch::stable::empty_like(gate);
  with_dtype(gate, [&](auto zero) {
    using T = decltype(zero);
    Device::each(gate, Backward<T>{grad.const_data_ptr<T>(), gate.const_data_ptr<T>(), up.const_data_ptr<T>(),
                                   grad_gate.mutable_data_ptr<T>(), grad_up.mutable_data_ptr<T>()});
  });
  return {grad_gate, grad_up};
}

}  // namespace fused
