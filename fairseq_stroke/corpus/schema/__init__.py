"""Detecting a table's header row, and the columns that hold each side.

A schema is used only if the header and the content agree and no other schema fits. Otherwise the
table is rejected, with the option that resolves the ambiguity.
"""
