#include <Python.h>
#include <torch/version.h>

#include "acme_torch/kernels.h"

static PyObject* Call(PyObject*, PyObject*) { return PyLong_FromLong(acme::Square(TORCH_VERSION_MINOR)); }

static PyMethodDef methods[] = {{"torch_minor_squared", Call, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_ops", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__ops() { return PyModuleDef_Init(&module); }
