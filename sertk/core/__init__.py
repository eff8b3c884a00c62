"""Errors, settings, safe writing and tables."""
