description: Numba's CUDA target, with a CUDA 12 toolkit
python: 3.12
system: {cuda: "12.0"}
pip:
  packages:
    - numba
    - numba-cuda[cu12]
    - numpy<2.5  # numba-cuda 0.30 calls numpy.row_stack, which 2.5 removed
smoke:
  - {kernel: numba-cuda, device: gpu}
