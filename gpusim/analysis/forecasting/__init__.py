"""Forecasters, and the back-test that compares them."""
