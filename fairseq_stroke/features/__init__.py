"""Source features: one module for each, with its extraction and its embedding."""
