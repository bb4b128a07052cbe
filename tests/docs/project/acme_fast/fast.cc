#include <Python.h>

static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};

PyMODINIT_FUNC PyInit__fast() { return PyModuleDef_Init(&module); }
