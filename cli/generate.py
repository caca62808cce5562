def generate() -> None:
    """Not written yet."""
