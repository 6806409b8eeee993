"""From raw source lines to finished translations."""
