"""Stage 2: a `Recipe` becomes a `Lock`."""
