"""`gpusim bench`: fixed workloads by which to compare hardware."""
