"""A motorcycle at work: its geometry, a ride with a virtual rider, and the durability rig."""
