"""Stage 1: a YAML file becomes a frozen `Recipe`."""
