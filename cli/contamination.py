def contamination() -> None:
    """Not written yet."""
