#include <pybind11/pybind11.h>

#include <vector>

PYBIND11_MODULE(_primes, module) {
  module.def("primes_below", [](size_t limit) {
    pybind11::list primes;
    std::vector<bool> composite(limit);
    for (size_t n = 2; n < limit; ++n) {
      if (composite[n]) continue;
      primes.append(n);
      for (size_t multiple = 2 * n; multiple < limit; multiple += n) composite[multiple] = true;
    }
    return primes;
  });
}
