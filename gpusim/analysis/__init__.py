"""What is built on distances between series."""
