"""Names the cause of a failure, and its fix."""
