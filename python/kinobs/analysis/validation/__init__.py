"""Whether a model agrees with repeated runs of a manoeuvre, within their own scatter."""
