"""Writes fallbacks as a person would: with no comma expression, no constant term and no dead branch."""
