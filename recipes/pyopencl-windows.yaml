description: PyOpenCL on Windows, from wheels alone; needs no compiler and no conda
kind: venv
platforms: [win-64]
python: "3.10"
pip:
  # Without a wheel, pip would compile pyopencl and stop at a missing CL/cl.h.
  only-binary: true
  # 2022.1.4 is the first release with a wheel for Python 3.10. It was built against NumPy 1.
  packages: [pyopencl==2022.1.4, numpy<2]
env:
  PYOPENCL_CTX: 0  # the first platform; "0:0" fails where it has only one device
  PYOPENCL_COMPILER_OUTPUT: 1
smoke:
  - {kernel: opencl-add, device: any}
