"""The data-bin format, the preprocessing bundle, and source encoding. Imports no torch."""
