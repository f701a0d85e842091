"""SQL: what a statement does, and running one on a connection of the user's."""
