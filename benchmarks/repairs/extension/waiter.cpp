// Built by GCC 12 or later, condition_variable::wait needs GLIBCXX_3.4.30.
#include <Python.h>

#include <condition_variable>

void wait_on(std::condition_variable& signal, std::unique_lock<std::mutex>& lock) {
  signal.wait(lock);
}

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "waiter"};

PyMODINIT_FUNC PyInit_waiter() { return PyModule_Create(&definition); }
