#pragma once

namespace acme {
int Square(int x);
}
