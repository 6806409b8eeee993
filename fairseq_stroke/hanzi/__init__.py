"""Han characters: strokes, radicals, script conversion and normalization. Imports no torch."""
