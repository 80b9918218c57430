"""Diffuses heat in a tensor of PyTorch, CuPy or NumPy, in place and with no copy."""

import atexit
import sys
from dataclasses import dataclass
from typing import Any

import _diffuse

CPU = 1
DEFAULT_STREAM = 1

atexit.register(_diffuse.finish)


@dataclass
class Exported:
    """What a framework's from_dlpack takes. The capsule is ready for the current stream."""

    capsule: object
    device: tuple[int, int]

    def __dlpack__(self, **_: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device


def diffuse(plate: Any, steps: int) -> Any:
    """Takes steps on a contiguous matrix of float32, whose edges stay fixed. Returns a tensor of the same memory.

    On a GPU it is ordered on the framework's current stream, and does not wait for the result.
    """
    framework = sys.modules[type(plate).__module__.partition(".")[0]]
    device = plate.__dlpack_device__()
    stream = None
    if device[0] != CPU:
        is_torch = framework.__name__ == "torch"
        current = framework.cuda.current_stream().cuda_stream if is_torch else framework.cuda.get_current_stream().ptr
        stream = current or DEFAULT_STREAM
    capsule = _diffuse.diffuse(plate.__dlpack__(stream=stream, max_version=(1, 0)), steps, stream or 0)
    return framework.from_dlpack(Exported(capsule, device))
