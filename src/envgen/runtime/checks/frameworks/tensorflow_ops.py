"""TensorFlow's own operators, its BLAS, its DNN library, and a function that XLA compiles."""

from __future__ import annotations

import sys
from typing import Any

import tensorflow as tf

from ...machine.processor import cpu_name
from ...model.host import AMD, APPLE, NVIDIA
from . import workload
from .devices import Device, release_of, require_place, require_version, the_cpu


def built_for() -> str:
    if tf.test.is_built_with_cuda():
        return NVIDIA
    if tf.test.is_built_with_rocm():
        return AMD
    return APPLE if sys.platform == "darwin" and tf.config.list_physical_devices("GPU") else ""


def find_devices(wanted: str) -> list[Device]:
    require_version("TensorFlow", tf.__version__, (2, 3))
    driver = f"TensorFlow {tf.__version__}"
    handles = [] if wanted == "cpu" else tf.config.list_physical_devices("GPU")
    return [Device(_name(handle), "gpu", driver, handle) for handle in handles] or [the_cpu(driver)]


def _name(handle: Any) -> str:
    name: str = tf.config.experimental.get_device_details(handle).get("device_name", handle.name)
    return f"{cpu_name()} GPU" if name == "METAL" else name


def _elementwise(left: Any, other: Any) -> Any:
    return left * other + tf.sin(left)


def compute(device: Device) -> list[str]:
    place = f"{device.kind.upper()}:0"

    def fetched(what: str, result: Any) -> Any:
        require_place(what, result.device.rpartition("device:")[2], place)
        return result.numpy().tolist()

    tf.config.set_visible_devices([device.handle] if device.handle else [], "GPU")
    tf.config.set_soft_device_placement(False)  # else it quietly takes the CPU
    with tf.device(f"/{place}"):
        left, other = tf.constant(workload.LEFT), tf.constant(workload.OTHER)
        workload.check_elementwise(fetched(workload.ELEMENTWISE, _elementwise(left, other)))
        workload.check_matmul(fetched(workload.MATMUL, left @ tf.constant(workload.RIGHT)))

        images = tf.transpose(tf.constant(workload.IMAGES), (0, 2, 3, 1))
        filters = tf.transpose(tf.constant(workload.FILTERS), (2, 3, 1, 0))
        result = tf.transpose(tf.nn.conv2d(images, filters, 1, "VALID"), (0, 3, 1, 2))
        workload.check_convolution(fetched(workload.CONVOLUTION, result))

        if device.kind == "gpu" and built_for() == APPLE:
            return ["XLA does not run on Metal"]
        what = "the compiled result"
        switch = "jit_compile" if release_of(tf.__version__) >= (2, 5) else "experimental_compile"
        compiled = tf.function(_elementwise, autograph=False, **{switch: True})
        workload.check_elementwise(fetched(what, compiled(left, other)), what)
    return []
