"""mapbox-earcut: a real sdist, of CMake and pybind11, that compiles in seconds."""

EARCUT = "mapbox-earcut==1.0.3"
TRIANGULATE = """
import mapbox_earcut, numpy

square = numpy.array([[0, 0], [2, 0], [2, 2], [0, 2]], "float32")
corners = mapbox_earcut.triangulate_float32(square, numpy.array([4], "uint32"))
assert len(corners) == 6 and set(corners) == {0, 1, 2, 3}
assert mapbox_earcut.edited is True
"""
