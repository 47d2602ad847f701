"""Vehicles and their tyres, made from the public model parts."""
