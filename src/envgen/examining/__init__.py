"""`envgen check`: examines and proves an environment that has no recipe."""
