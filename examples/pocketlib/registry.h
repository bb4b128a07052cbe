#pragma once

#include <string>

namespace pocket {

using Operation = double (*)(double, double);

void Register(const std::string& name, Operation operation);

// Returns null if nothing has that name.
Operation Find(const std::string& name);

}  // namespace pocket
