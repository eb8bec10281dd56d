"""What every other room stands on: errors, files, processes, secrets and typed JSON."""
