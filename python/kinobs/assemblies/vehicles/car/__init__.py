"""Cars: one with its suspension linkages, one that stays in the plane, and a driver."""
