"""A local page that draws a model, edits it and replays its logs."""
