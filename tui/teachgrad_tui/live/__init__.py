"""The screens that ask the running script: the prompt, watches, the viewer and what-if branches."""
