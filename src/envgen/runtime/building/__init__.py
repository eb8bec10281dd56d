"""Source builds: source -> patches and edits -> steps -> wheel."""
