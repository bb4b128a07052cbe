// The includes are narrow on purpose: torch/extension.h would make each variant compile for minutes.
#include <pybind11/pybind11.h>
#include <torch/version.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "examples/raiden/runtime/block_cache.h"
#include "examples/raiden/tpu_sync/frameworks/torch/glue.h"

namespace {

namespace py = pybind11;

class TensorCache {
 public:
  TensorCache(size_t block_bytes, size_t blocks) : cache_(block_bytes, blocks) {}

  void Put(int64_t key, py::handle object) {
    at::TensorBase tensor = glue::ContiguousHostTensor(object.ptr());
    for (int64_t evicted : cache_.Put(key, tensor.const_data_ptr(), tensor.nbytes())) {
      shapes_.erase(evicted);
    }
    shapes_[key] = {tensor.sizes().vec(), tensor.scalar_type()};
  }

  py::object Get(int64_t key) {
    auto shape = shapes_.find(key);
    if (shape == shapes_.end()) throw py::key_error(std::to_string(key));
    at::TensorBase tensor = glue::EmptyHostTensor(shape->second.sizes, shape->second.type);
    cache_.Get(key, tensor.mutable_data_ptr(), tensor.nbytes());
    return py::reinterpret_steal<py::object>(glue::ToPython(tensor));
  }

  bool Contains(int64_t key) const { return shapes_.contains(key); }
  size_t FreeBlocks() const { return cache_.free_blocks(); }

 private:
  struct Shape {
    std::vector<int64_t> sizes;
    c10::ScalarType type;
  };

  raiden::BlockCache cache_;
  std::unordered_map<int64_t, Shape> shapes_;
};

}  // namespace

PYBIND11_MODULE(_tpu_raiden_torch, module) {
  module.attr("torch_release") = TORCH_VERSION;
  module.attr("glue_release") = glue::TorchRelease();
  py::class_<TensorCache>(module, "TensorCache", "Keeps copies of tensors in a pool of blocks.")
      .def(py::init<size_t, size_t>(), py::arg("block_bytes"), py::arg("blocks"))
      .def("put", &TensorCache::Put, py::arg("key"), py::arg("tensor"))
      .def("get", &TensorCache::Get, py::arg("key"))
      .def("__contains__", &TensorCache::Contains)
      .def_property_readonly("free_blocks", &TensorCache::FreeBlocks);
}
