#include <Python.h>

static PyObject* Square(PyObject*, PyObject* args) {
  double x;
  if (!PyArg_ParseTuple(args, "d", &x)) return nullptr;
  return PyFloat_FromDouble(x * x);
}

static PyMethodDef methods[] = {{"square", Square, METH_VARARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_core", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__core() { return PyModuleDef_Init(&module); }
