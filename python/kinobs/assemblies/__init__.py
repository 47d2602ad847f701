"""Assemblies: `[assemblies.NAME]` tables that stand for many ordinary parts, such as a whole car."""
