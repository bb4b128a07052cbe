#include "runtime.h"

long GreatestCommonDivisor(long a, long b) {
  if (b != 0) return GreatestCommonDivisor(b, a % b);
  return a < 0 ? -a : a;
}
