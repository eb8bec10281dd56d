description: The bundled OpenCL target, with SciPy and a kernel cache inside the environment
outputs: []
extends: [pyopencl-cpu]
conda:
  packages: [scipy]
env:
  POCL_CACHE_DIR: ${prefix}/var/pocl
smoke:
  - import: [scipy.signal]
