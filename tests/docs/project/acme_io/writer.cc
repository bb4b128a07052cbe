#include <Python.h>

#include "acme_io/registry.h"

static PyObject* Call(PyObject*, PyObject*) { return PyLong_FromLong(acme::NextHandle()); }

static PyMethodDef methods[] = {{"open", Call, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_writer", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__writer() { return PyModuleDef_Init(&module); }
