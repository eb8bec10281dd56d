"""The command line: a thin layer over the stages. Each command imports what it needs."""
