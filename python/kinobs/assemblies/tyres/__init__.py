"""Tyres: contact kinematics, and apart from them the force laws."""
