"""The material for `helix demo`: a small app, its cards, and a scripted agent that does them.

Files under `app/` and `solutions/` end in `.txt`, which is dropped when they are copied. That keeps another
project's modules and tests from being taken for ours.
"""
