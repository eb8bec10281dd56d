"""One archive that installs a lock with no network."""
