"""Results as text, files and reports."""
