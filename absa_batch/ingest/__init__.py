"""Dump files to clean review rows."""
