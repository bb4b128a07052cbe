// Uses OpenMP, and parts of the standard library that are newer than manylinux_2_28's libstdc++.
#include <Python.h>

#include <filesystem>
#include <format>
#include <future>
#include <iostream>
#include <memory_resource>
#include <ranges>
#include <sstream>
#include <thread>

namespace {

struct Comma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
};

PyObject* Show(PyObject*, PyObject*) {
  std::stringstream text;
  text.imbue(std::locale(std::locale(), new Comma));
  text << 1.5;
  std::cout << text.view() << std::format(text.getloc(), " {:L}", 2.5);

  try {
    (void)std::filesystem::file_size("/nowhere");
  } catch (const std::filesystem::filesystem_error& error) {
    std::cout << (error.code() == std::errc::no_such_file_or_directory ? " absent" : " other");
  }

  std::promise<int> promise;
  std::jthread([&] { promise.set_exception(std::make_exception_ptr(std::runtime_error(" thrown"))); });
  try {
    promise.get_future().get();
  } catch (const std::runtime_error& error) {
    std::cout << error.what();
  }

  std::pmr::vector<int> numbers;
  for (int number : std::views::iota(1, 4)) numbers.push_back(number);
  int sum = 0;
#pragma omp parallel reduction(+ : sum) num_threads(2)
  sum += numbers.back();
  std::cout << ' ' << sum << std::endl;
  Py_RETURN_NONE;
}

PyMethodDef methods[] = {{"show", Show, METH_NOARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_modern", nullptr, -1, methods};

}  // namespace

PyMODINIT_FUNC PyInit__modern() { return PyModule_Create(&definition); }
