"""Channel mappings: from what a logger or a bus gives to a model's sensors and inputs."""
