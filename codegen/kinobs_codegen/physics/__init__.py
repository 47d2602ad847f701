"""A model with its names resolved, and the laws of its forces and sensors: all that generator and reference share."""
