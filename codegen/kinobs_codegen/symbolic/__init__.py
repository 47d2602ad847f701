"""Passes over expression graphs. They know neither mechanics nor C, and every other folder may use them."""
