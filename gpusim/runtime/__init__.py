"""Where and how work runs: settings, devices and the tile loop."""
