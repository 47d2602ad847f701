"""Results for people: `content` says what is shown, and `page` makes one HTML file of it."""
