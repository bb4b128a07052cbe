#include "examples/raiden/runtime/block_cache.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <numeric>
#include <stdexcept>
#include <unordered_map>

namespace raiden {

struct BlockCache::State {
  struct Entry {
    int64_t key;
    size_t size;
    std::vector<size_t> blocks;
  };

  void Release(std::list<Entry>::iterator entry) {
    free.insert(free.end(), entry->blocks.begin(), entry->blocks.end());
    index.erase(entry->key);
    by_recency.erase(entry);
  }

  size_t block_bytes;
  std::vector<char> pool;
  std::vector<size_t> free;
  std::list<Entry> by_recency;  // The oldest comes first.
  std::unordered_map<int64_t, std::list<Entry>::iterator> index;
};

BlockCache::BlockCache(size_t block_bytes, size_t blocks) : state_(new State) {
  if (block_bytes == 0 || blocks == 0 || blocks > SIZE_MAX / block_bytes) {
    throw std::invalid_argument("the cache needs a positive block size and count");
  }
  state_->block_bytes = block_bytes;
  state_->pool.resize(block_bytes * blocks);
  state_->free.resize(blocks);
  std::iota(state_->free.begin(), state_->free.end(), 0);
}

BlockCache::~BlockCache() = default;

std::vector<int64_t> BlockCache::Put(int64_t key, const void* data, size_t size) {
  State& s = *state_;
  if (size > s.pool.size()) throw std::length_error("the value is larger than the cache");
  auto old = s.index.find(key);
  if (old != s.index.end()) s.Release(old->second);

  std::vector<int64_t> evicted;
  while (s.free.size() * s.block_bytes < size) {
    evicted.push_back(s.by_recency.front().key);
    s.Release(s.by_recency.begin());
  }

  State::Entry entry{key, size, {}};
  for (size_t done = 0; done < size; done += s.block_bytes) {
    entry.blocks.push_back(s.free.back());
    s.free.pop_back();
    std::memcpy(&s.pool[entry.blocks.back() * s.block_bytes], static_cast<const char*>(data) + done,
                std::min(s.block_bytes, size - done));
  }
  s.index[key] = s.by_recency.insert(s.by_recency.end(), std::move(entry));
  return evicted;
}

bool BlockCache::Get(int64_t key, void* data, size_t size) {
  State& s = *state_;
  auto found = s.index.find(key);
  if (found == s.index.end() || found->second->size != size) return false;
  size_t done = 0;
  for (size_t block : found->second->blocks) {
    std::memcpy(static_cast<char*>(data) + done, &s.pool[block * s.block_bytes],
                std::min(s.block_bytes, size - done));
    done += s.block_bytes;
  }
  s.by_recency.splice(s.by_recency.end(), s.by_recency, found->second);
  return true;
}

size_t BlockCache::free_blocks() const { return state_->free.size(); }

}  // namespace raiden
