"""Finding and removing what the state folder holds of a note, a conversation or a job."""
