"""What runs are trained on: reading it, making it up, and cutting it into sequences."""
