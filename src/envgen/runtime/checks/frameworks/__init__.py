"""The bundled kernels. Each module's `run` computes on a device and compares with NumPy."""

# Each kernel's module, and the device that it needs unless the recipe names one.
KERNELS = {
    "opencl-add": ("opencl_add", "any"),
    "numba-cuda": ("numba_cuda", "gpu"),
    "mindspore-add": ("mindspore_add", "any"),
    "paddle-add": ("paddle_add", "any"),
}
