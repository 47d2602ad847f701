"""Reads model files, settings files and the bundled examples."""
