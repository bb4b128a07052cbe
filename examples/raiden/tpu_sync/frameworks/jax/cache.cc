// One cache for the process, which jitted functions write to and read from.
#include <mutex>
#include <optional>

#include "examples/raiden/tpu_sync/frameworks/jax/handler.h"

namespace raiden {
namespace {

// XLA calls handlers from its own threads.
std::mutex mutex;
std::optional<BlockCache> cache;

template <typename Work>
ffi::Error WithCache(Work work) {
  std::lock_guard<std::mutex> lock(mutex);
  return cache ? Guarded(work) : ffi::Error::InvalidArgument("call configure() first");
}

ffi::Error Put(ffi::BufferR0<ffi::S32> key, ffi::AnyBuffer value,
               ffi::ResultBufferR0<ffi::S32> evicted) {
  return WithCache([&] {
    *evicted->typed_data() =
        cache->Put(*key.typed_data(), value.untyped_data(), value.size_bytes()).size();
    return ffi::Error::Success();
  });
}

ffi::Error Get(ffi::BufferR0<ffi::S32> key, ffi::Result<ffi::AnyBuffer> value) {
  return WithCache([&] {
    return cache->Get(*key.typed_data(), value->untyped_data(), value->size_bytes())
               ? ffi::Error::Success()
               : ffi::Error::InvalidArgument("no value of that size has this key");
  });
}

XLA_FFI_DEFINE_HANDLER(
    kPut, Put,
    ffi::Ffi::Bind().Arg<ffi::BufferR0<ffi::S32>>().Arg<ffi::AnyBuffer>().Ret<ffi::BufferR0<ffi::S32>>());
XLA_FFI_DEFINE_HANDLER(kGet, Get,
                       ffi::Ffi::Bind().Arg<ffi::BufferR0<ffi::S32>>().Ret<ffi::AnyBuffer>());

}  // namespace

NB_MODULE(_tpu_raiden_jax, module) {
  module.def("configure", [](size_t block_bytes, size_t blocks) {
    std::lock_guard<std::mutex> lock(mutex);
    cache.emplace(block_bytes, blocks);
  });
  module.attr("put") = Capsule(kPut);
  module.attr("get") = Capsule(kGet);
  module.attr("ffi_version") = nanobind::make_tuple(int{XLA_FFI_API_MAJOR}, int{XLA_FFI_API_MINOR});
}

}  // namespace raiden
