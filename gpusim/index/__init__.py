"""Exact nearest neighbours in an archive of series."""
