"""Compressed views of series."""
