"""What the page shows and does, as plain Python over the assistant."""
