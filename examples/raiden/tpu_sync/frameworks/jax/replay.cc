// Replays a trace of keys against an empty cache, to size one.
#include "examples/raiden/tpu_sync/frameworks/jax/handler.h"

namespace raiden {
namespace {

ffi::Error Replay(ffi::BufferR1<ffi::S32> keys, uint64_t blocks,
                  ffi::ResultBufferR1<ffi::PRED> hits) {
  return Guarded([&] {
    BlockCache cache(1, blocks);
    char byte = 0;
    for (size_t n = 0; n < keys.element_count(); ++n) {
      hits->typed_data()[n] = cache.Get(keys.typed_data()[n], &byte, 1);
      cache.Put(keys.typed_data()[n], &byte, 1);
    }
    return ffi::Error::Success();
  });
}

XLA_FFI_DEFINE_HANDLER(kReplay, Replay,
                       ffi::Ffi::Bind()
                           .Arg<ffi::BufferR1<ffi::S32>>()
                           .Attr<uint64_t>("blocks")
                           .Ret<ffi::BufferR1<ffi::PRED>>());

}  // namespace

NB_MODULE(_replay, module) { module.attr("replay") = Capsule(kReplay); }

}  // namespace raiden
