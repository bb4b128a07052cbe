#include <Python.h>

#include "acme_device/vendor.h"

static PyObject* Call(PyObject*, PyObject*) { return PyLong_FromLong(vendor::DeviceCount()); }

static PyMethodDef methods[] = {{"count", Call, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_device", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__device() { return PyModuleDef_Init(&module); }
