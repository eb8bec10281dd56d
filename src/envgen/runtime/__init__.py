"""Code that runs inside a target environment: standard library only, Python 3.7 or newer.

It is zipped beside each rendered `post_create.py`, so every import in it is relative.
"""
