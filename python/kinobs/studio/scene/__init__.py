"""What a viewer needs of a model: its shape, its poses, its road and its recorded motion. Nothing here draws."""
