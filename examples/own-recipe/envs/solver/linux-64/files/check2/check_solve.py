"""Passes if the BLAS and LAPACK behind NumPy recover a known solution."""

import numpy

random = numpy.random.default_rng(0)
matrix, solution = random.normal(size=(200, 200)), random.normal(size=200)
numpy.testing.assert_allclose(numpy.linalg.solve(matrix, matrix @ solution), solution, atol=1e-8)
