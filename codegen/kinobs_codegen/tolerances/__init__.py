"""What a model's tolerances do to its estimates, and the noise settings that follow from them."""
