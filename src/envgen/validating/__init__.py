"""Stage 5: runs the checks in a prefix, and judges a lock against a machine."""
