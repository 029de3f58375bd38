"""Stateless formulas: losses and links."""
