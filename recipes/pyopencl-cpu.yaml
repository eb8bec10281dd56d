description: PyOpenCL on the CPU, through PoCL; needs no driver
python: 3.13
conda:
  packages: [pyopencl, pocl]
smoke:
  - {kernel: opencl-add, device: cpu}
