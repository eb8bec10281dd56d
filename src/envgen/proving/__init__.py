"""`lock --prove`: keeps a new lock only if it computes, and else finds the package to blame."""
