"""A module for each format, whose `tables(path, files)` opens a file as one or more `LogSource`s."""
