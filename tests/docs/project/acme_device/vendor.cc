#include "acme_device/vendor.h"

int vendor::DeviceCount() { return 1; }
