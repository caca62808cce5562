"""The 8-bit CPU kernel: its C sources, and the decoder that runs on it."""
