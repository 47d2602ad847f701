"""Roads that a simulated vehicle drives on. An observer never sees them."""
