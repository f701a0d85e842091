"""Reading code without running it: the names that it uses, and the look-only proof."""
