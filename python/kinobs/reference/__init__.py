"""The float64 reference for the generated C. It shares only the model and the force laws with the generator."""
