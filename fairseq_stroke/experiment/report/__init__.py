"""The results of an experiment, for a terminal and as an HTML page."""
