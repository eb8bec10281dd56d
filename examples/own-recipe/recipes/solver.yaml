description: NumPy from conda, a pip package on top, and a check of our own
outputs: []
python: 3.12
conda:
  packages: [numpy]
pip:
  packages: [tabulate]
env:
  OMP_NUM_THREADS: 1
smoke:
  - import: [numpy, tabulate]
  - script: check_solve.py
    timeout: 60
