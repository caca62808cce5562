"""Building agents from settings: the model, the limits and the sub-agent for jobs."""
