"""Ways to measure how far apart two series are."""
