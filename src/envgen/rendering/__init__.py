"""Stage 3: a `Recipe` and its `Lock` become the output folder."""
