"""The sample projects that `helix project samples` lists and `helix project fork` copies.

Each is a folder named for its id: `sample.toml` describes it and holds its cards, and `files/` is its
repository. As in the demo, every file there ends in `.txt`, which is dropped when it is read. That keeps
another project's modules, tests and `.gitignore` from being taken for ours.

Each sample has one bug on purpose, which its card of type `bug` describes.
"""
