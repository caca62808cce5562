"""Reading finished logs: comparisons, thresholds, plots and the report's page."""
