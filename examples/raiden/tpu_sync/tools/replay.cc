// Counts how many of a list of keys a cache of the given size already holds.
#include <cstdio>
#include <cstdlib>

#include "examples/raiden/runtime/block_cache.h"

int main(int argc, char** argv) {
  const int blocks = argc > 2 ? std::atoi(argv[1]) : 0;
  if (blocks <= 0) {
    std::fputs("usage: raiden-replay BLOCKS KEY...\n", stderr);
    return 2;
  }
  raiden::BlockCache cache(1, blocks);
  int hits = 0;
  for (int index = 2; index < argc; ++index) {
    const int64_t key = std::atoll(argv[index]);
    char value = 0;
    if (cache.Get(key, &value, 1)) {
      ++hits;
    } else {
      cache.Put(key, &value, 1);
    }
  }
  std::printf("%d of %d keys hit\n", hits, argc - 2);
}
