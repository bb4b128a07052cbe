// Copies an array through a staging pool of one block, as a transfer to a device would.
#include <algorithm>

#include "examples/raiden/tpu_sync/frameworks/jax/handler.h"

namespace raiden {
namespace {

ffi::Error Transfer(ffi::AnyBuffer source, uint64_t block_bytes, ffi::Result<ffi::AnyBuffer> copy) {
  return Guarded([&] {
    BlockCache staging(block_bytes, 1);
    for (size_t start = 0; start < source.size_bytes(); start += block_bytes) {
      size_t size = std::min<size_t>(block_bytes, source.size_bytes() - start);
      staging.Put(0, static_cast<const char*>(source.untyped_data()) + start, size);
      staging.Get(0, static_cast<char*>(copy->untyped_data()) + start, size);
    }
    return ffi::Error::Success();
  });
}

XLA_FFI_DEFINE_HANDLER(
    kTransfer, Transfer,
    ffi::Ffi::Bind().Arg<ffi::AnyBuffer>().Attr<uint64_t>("block_bytes").Ret<ffi::AnyBuffer>());

}  // namespace

NB_MODULE(_transfer, module) { module.attr("transfer") = Capsule(kTransfer); }

}  // namespace raiden
