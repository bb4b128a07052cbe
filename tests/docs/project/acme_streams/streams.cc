#include <Python.h>

#include "acme_streams/runtime.h"

static PyObject* Call(PyObject*, PyObject*) { return PyLong_FromLong(acme::TorchMinor()); }

static PyMethodDef methods[] = {{"torch_minor", Call, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_streams", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__streams() { return PyModuleDef_Init(&module); }
