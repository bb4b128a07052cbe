#pragma once

namespace acme {
int NextHandle();
}
