#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace raiden {

// Keeps byte strings in a fixed pool of equal blocks, and evicts the least recently used.
//
// Its interface has no std::string or std::list, whose layout depends on _GLIBCXX_USE_CXX11_ABI,
// so one build of it suits every torch. It is not thread-safe.
class BlockCache {
 public:
  // Throws std::invalid_argument if either size is zero, or their product overflows.
  BlockCache(size_t block_bytes, size_t blocks);
  ~BlockCache();

  // Stores a copy, and returns the keys that it evicted to make room.
  // Throws std::length_error, and changes nothing, if the value is larger than the pool.
  std::vector<int64_t> Put(int64_t key, const void* data, size_t size);

  // Copies a value out. Returns false unless the key is present with exactly that size.
  bool Get(int64_t key, void* data, size_t size);

  size_t free_blocks() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace raiden
