#include "examples/pocketlib/registry.h"

#include <map>

namespace pocket {
namespace {

std::map<std::string, Operation> operations;

}  // namespace

void Register(const std::string& name, Operation operation) { operations[name] = operation; }

Operation Find(const std::string& name) {
  const auto found = operations.find(name);
  return found == operations.end() ? nullptr : found->second;
}

}  // namespace pocket
