#include <Python.h>

#include "runtime.h"

static PyObject* Gcd(PyObject*, PyObject* args) {
  int a, b;
  if (!PyArg_ParseTuple(args, "ii", &a, &b)) return nullptr;
  return PyLong_FromLong(GreatestCommonDivisor(a, b));
}

static PyMethodDef methods[] = {{"gcd", Gcd, METH_VARARGS, "The greatest common divisor."}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_core", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__core() { return PyModuleDef_Init(&module); }
