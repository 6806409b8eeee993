"""The stroke_translation task."""
