#include <Python.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_gpu", nullptr, -1};

PyMODINIT_FUNC PyInit__gpu() { return PyModule_Create(&definition); }
