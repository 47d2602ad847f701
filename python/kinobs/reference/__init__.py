"""The float64 twin of the generated C. It shares the model and the force laws with the generator, and nothing else."""
