"""Training and evals, as jobs and as suites. Importing this loads nothing."""
