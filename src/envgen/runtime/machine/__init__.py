"""Finds out what this machine is, and asks its drivers."""
