#include <pybind11/pybind11.h>

#include "xla/ffi/api/c_api.h"

PYBIND11_MODULE(_ffi, module) { module.attr("ffi_minor") = int{XLA_FFI_API_MINOR}; }
