"""Makes a prefix match its plan: one planner, and the tools that do its work."""
