"""Reports on several runs: which won, why, and what the notes say of it."""
