"""Telling a person, wherever they are, that the board needs them."""
