"""From bodies and joints to equations of motion in independent coordinates."""
