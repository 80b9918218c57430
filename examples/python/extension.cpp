// An extension for PyTorch, CuPy and NumPy that runs `iterate` on a tensor in place. It links none of them.
#define Py_LIMITED_API 0x030A0000  // NOLINT(readability-identifier-naming): Python's name
#include <Python.h>

#include <sluice/dlpack.hpp>
#include <sluice/loop.hpp>

namespace {

using sluice::index_t;
using sluice::view;

struct relax {
  SLUICE_FN void operator()(index_t i, index_t j, view<const float, 2> u, view<float, 2> v) const {
    v(i, j) = 0.25F * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
  }
};

void diffuse(const sluice::buffer<float, 2>& plate, index_t steps) {
  if (plate.extent(0) < 3 || plate.extent(1) < 3) return;
  const sluice::buffer<float, 2> next = plate.clone();
  const sluice::range rows(1, plate.extent(0) - 1);
  const sluice::range cols(1, plate.extent(1) - 1);
  sluice::iterate(steps, sluice::stage({rows, cols}, relax{}, plate, next).reach(1), sluice::swap_stage(plate, next));
}

const sluice::runtime& runtime_for(DLDevice device) {
  if (device.device_type != kDLCPU) return sluice::default_runtime();
  static const sluice::runtime cpu({.device = sluice::device::cpu});
  return cpu;
}

// A capsule that has been used gets another name, and then no longer deletes its tensor.
constexpr const char* unused_name = "dltensor_versioned";
constexpr const char* used_name = "used_dltensor_versioned";

DLManagedTensorVersioned* tensor_in(PyObject* capsule) {
  return static_cast<DLManagedTensorVersioned*>(PyCapsule_GetPointer(capsule, unused_name));
}

void delete_if_unused(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, unused_name) != 0) tensor_in(capsule)->deleter(tensor_in(capsule));
}

/// diffuse(capsule, steps, stream) gives a capsule of the same memory.
PyObject* diffuse_capsule(PyObject* /*module*/, PyObject* arguments) try {
  PyObject* capsule = nullptr;
  long long steps = 0;
  unsigned long long handle = 0;
  if (PyArg_ParseTuple(arguments, "OLK", &capsule, &steps, &handle) == 0) return nullptr;
  DLManagedTensorVersioned* tensor = tensor_in(capsule);
  if (tensor == nullptr) return nullptr;
  auto* stream = reinterpret_cast<CUstream_st*>(handle);  // NOLINT(performance-no-int-to-ptr): Python has only a number

  const auto plate = sluice::from_dlpack<float, 2>(runtime_for(tensor->dl_tensor.device), tensor, stream);
  PyCapsule_SetName(capsule, used_name);
  diffuse(plate.as_buffer(), steps);
  return PyCapsule_New(sluice::to_dlpack(plate, stream), unused_name, &delete_if_unused);
} catch (const std::exception& failure) {
  PyErr_SetString(PyExc_ValueError, failure.what());
  return nullptr;
}

/// For `atexit`. A deleter that is under way needs Python's lock.
PyObject* finish(PyObject* /*module*/, PyObject* /*none*/) {
  PyThreadState* unlocked = PyEval_SaveThread();
  sluice::stop_background_deleters();
  PyEval_RestoreThread(unlocked);
  Py_RETURN_NONE;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python's name
PyMODINIT_FUNC PyInit__diffuse() {
  static PyMethodDef methods[] = {
      {"diffuse", &diffuse_capsule, METH_VARARGS, nullptr}, {"finish", &finish, METH_NOARGS, nullptr}, {}};
  static PyModuleDef definition{
      PyModuleDef_HEAD_INIT, "_diffuse", nullptr, -1, methods, nullptr, nullptr, nullptr, nullptr};
  return PyModule_Create(&definition);
}
