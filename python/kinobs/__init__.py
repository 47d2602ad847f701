"""Kalman observers in allocation-free C, generated from multibody models."""
