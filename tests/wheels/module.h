// The least that makes an extension module: one function, `value`, that returns a number.
#pragma once

#include <Python.h>

#define VALUE_MODULE(name, expression)                                                   \
  static PyObject* Value(PyObject*, PyObject*) { return PyLong_FromLong(expression); }   \
  static PyMethodDef methods[] = {{"value", Value, METH_NOARGS, nullptr}, {}};           \
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, #name, nullptr, 0, methods};   \
  PyMODINIT_FUNC PyInit_##name() { return PyModuleDef_Init(&definition); }
