"""The `gpusim` command."""
