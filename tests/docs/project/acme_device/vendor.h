#pragma once

namespace vendor {
int DeviceCount();
}
