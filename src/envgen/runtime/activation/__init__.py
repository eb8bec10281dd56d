"""Puts activation into a prefix, and works out the variables of an active one."""
