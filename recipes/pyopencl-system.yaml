description: PyOpenCL on the host's own OpenCL driver
python: 3.9
conda:
  packages:
    - pyopencl
    - ocl-icd-system  # without it, conda's loader ignores the host's drivers
smoke:
  - {kernel: opencl-add}
