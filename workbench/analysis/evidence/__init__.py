"""The evidence link: what may leave a project, its form, and how someone else derives it again."""
