"""What is kept of past turns: conversations, run records and what they were made from."""
