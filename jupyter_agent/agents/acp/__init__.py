"""An installed coding agent as the model, through version 1 of the Agent Client Protocol."""
