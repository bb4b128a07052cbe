// What the three extensions share in offering a function to XLA.
#pragma once

#include <exception>

#include "examples/raiden/runtime/block_cache.h"
#include "nanobind/nanobind.h"
#include "xla/ffi/api/ffi.h"

namespace raiden {

namespace ffi = xla::ffi;

// The form in which jax.ffi.register_ffi_target takes a handler.
inline nanobind::capsule Capsule(XLA_FFI_Handler* handler) {
  return nanobind::capsule(reinterpret_cast<void*>(handler));
}

// No exception may cross XLA's C interface.
template <typename Work>
ffi::Error Guarded(Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    return ffi::Error::InvalidArgument(error.what());
  }
}

}  // namespace raiden
