"""Plumbing that every layer uses: files, progress, outside programs and arrays of samples."""
