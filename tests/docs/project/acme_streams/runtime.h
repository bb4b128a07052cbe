#pragma once

namespace acme {
int TorchMinor();
}
