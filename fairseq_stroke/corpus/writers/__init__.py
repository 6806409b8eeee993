"""One module for each format in which `translate` can write a document."""
