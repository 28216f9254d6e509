#include <ATen/ops/zeros.h>
#include <Python.h>
#include <torch/library.h>

static at::Tensor blank(int64_t size) {
  TORCH_CHECK(size > 0, "size must be positive, not ", size);
  return at::zeros({size});
}

TORCH_LIBRARY(blur_ops, library) { library.def("blank(int size) -> Tensor", blank); }

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "blur_ops"};

PyMODINIT_FUNC PyInit_blur_ops() { return PyModule_Create(&definition); }
