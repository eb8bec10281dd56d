description: conda-lock from PyPI, a peer in the tests and the benchmarks
python: 3.12
pip:
  packages: [conda-lock>=4]
