"""Matrix profiles, distance profiles, motifs and discords."""
