"""Generates and compiles an observer, and runs it on this computer."""
