"""Finding a benchmark's items in a corpus, and signs of them in a model. Importing this loads nothing."""
