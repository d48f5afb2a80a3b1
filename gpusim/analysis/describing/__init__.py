"""What can be said of a series on its own: its periods, bursts, complexity and predictability."""
