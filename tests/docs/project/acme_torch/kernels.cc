#include "acme_torch/kernels.h"

int acme::Square(int x) { return x * x; }
