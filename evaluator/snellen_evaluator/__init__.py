"""File formats, task kinds, statistics, figures and the sandbox."""
