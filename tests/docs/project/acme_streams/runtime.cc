#include "acme_streams/runtime.h"

#include <torch/version.h>

int acme::TorchMinor() { return TORCH_VERSION_MINOR; }
