"""What is in a log: its channels, rates and gaps, and which channel may be which sensor."""
