"""The prompts, as Markdown templates."""
