"""Stage 4: a rendered folder becomes a prefix."""
