"""Rauch, Tung and Striebel's fixed-interval smoother, over the compiled filter."""
