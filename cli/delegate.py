def delegate() -> None:
    """Not written yet."""
