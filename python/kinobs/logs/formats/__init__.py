"""A module for each binary format. Its `tables(path, files)` opens a file as one or more `LogSource`s."""
