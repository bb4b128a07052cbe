#include <Python.h>

static PyObject* Call(PyObject*, PyObject*) { return PyLong_FromLong(TENSORLIB_MAJOR); }

static PyMethodDef methods[] = {{"tensorlib_major", Call, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_plugin", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__plugin() { return PyModuleDef_Init(&module); }
