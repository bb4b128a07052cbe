#pragma once

#include <ATen/core/TensorBase.h>
#include <Python.h>

// Everything that depends on the layout of torch's own objects.
namespace glue {

// The torch release that this library was compiled against.
const char* TorchRelease();

// Throws std::invalid_argument unless the object is a dense tensor in host memory.
at::TensorBase ContiguousHostTensor(PyObject* object);

at::TensorBase EmptyHostTensor(c10::IntArrayRef sizes, c10::ScalarType type);

// Returns a new reference.
PyObject* ToPython(const at::TensorBase& tensor);

}  // namespace glue
