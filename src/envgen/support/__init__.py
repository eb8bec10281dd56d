"""Helpers that every stage shares. Nothing here knows about recipes or locks."""
