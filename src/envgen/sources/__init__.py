"""Reaches channels and indexes: mirrors, credentials, proxies, downloads and uv."""
