"""python_test.py numpy|torch|cupy: runs the extension of examples/python against one framework."""

import contextlib
import importlib
import subprocess
import sys
import time
import unittest
import weakref
from typing import Any

SKIPPED = 77
NAME = sys.argv.pop(1)
try:
    np: Any = importlib.import_module("numpy")
    xp: Any = importlib.import_module(NAME)
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit(SKIPPED)
if np.lib.NumpyVersion(np.__version__) < "2.1.0" or (NAME != "numpy" and not xp.cuda.is_available()):
    print("skipped: it needs NumPy 2.1, and for any other framework a GPU")
    sys.exit(SKIPPED)
diffuse = importlib.import_module("diffuse").diffuse


def tensor(values: Any) -> Any:
    return xp.tensor(values, device="cuda") if NAME == "torch" else xp.array(values)


def on_host(x: Any) -> Any:
    return x.cpu().numpy() if NAME == "torch" else x.get() if NAME == "cupy" else x


def address(x: Any) -> Any:
    return x.data_ptr() if NAME == "torch" else x.data.ptr if NAME == "cupy" else x.ctypes.data


def rough(rows: int, cols: int) -> Any:
    return np.random.default_rng(1).random((rows, cols), dtype=np.float32)


def expected(plate: Any, steps: int) -> Any:
    u = plate.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] = np.float32(0.25) * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


STREAM = None if NAME == "numpy" else xp.cuda.Stream() if NAME == "torch" else xp.cuda.Stream(non_blocking=True)


def on_side_stream() -> Any:
    return xp.cuda.stream(STREAM) if NAME == "torch" else STREAM or contextlib.nullcontext()


class Extension(unittest.TestCase):
    def test_works_in_place(self) -> None:
        plate = tensor(rough(300, 200))
        result = diffuse(plate, 101)
        self.assertEqual(address(result), address(plate))
        np.testing.assert_array_equal(on_host(plate), expected(rough(300, 200), 101))

    def test_is_ordered_with_the_work_around_it(self) -> None:
        wanted = rough(1500, 1500)
        for _ in range(4):
            wanted = expected(wanted + 1, 7)
        with on_side_stream():
            plate = tensor(rough(1500, 1500))
            ballast = tensor(rough(4000 if STREAM else 1, 4000))
            for _ in range(4):
                for _ in range(100):
                    ballast += 1
                plate += 1
                plate = diffuse(plate, 7)
            np.testing.assert_array_equal(on_host(plate), wanted)

    def test_result_outlives_its_source(self) -> None:
        result = diffuse(tensor(rough(64, 64)), 3)
        others = [tensor(np.zeros((64, 64), dtype=np.float32)) for _ in range(8)]
        self.assertNotIn(address(result), map(address, others))
        np.testing.assert_array_equal(on_host(result), expected(rough(64, 64), 3))

    def test_source_is_released(self) -> None:
        plate = tensor(rough(64, 64))
        watched = weakref.ref(plate)
        diffuse(plate, 3)
        del plate
        deadline = time.monotonic() + 30
        while watched() is not None and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertIsNone(watched())

    def test_python_ends_while_a_deleter_waits_for_its_lock(self) -> None:
        device = ", device='cuda'" if NAME == "torch" else ""
        program = f"""
import sys, time, {NAME} as xp
from diffuse import diffuse
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
last = SlowToGo()
sys.setswitchinterval(30)
diffuse(xp.ones((64, 64), dtype=xp.float32{device}), 3)
end = time.monotonic() + 0.5
while time.monotonic() < end:
    pass
"""
        ended = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True, check=False)
        self.assertEqual((ended.returncode, ended.stderr), (0, ""))

    def test_bad_tensors_are_refused_and_kept(self) -> None:
        plate = tensor(rough(8, 8))
        for field, bad in (("dtype", tensor(np.ones((8, 8)))), ("ndim", plate[0]), ("strides", plate.T)):
            before = on_host(bad).copy()
            with self.assertRaisesRegex(ValueError, field):
                diffuse(bad, 1)
            np.testing.assert_array_equal(on_host(bad), before)


unittest.main()
