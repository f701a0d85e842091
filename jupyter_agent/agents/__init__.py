"""Outside agents: speaking MCP to them, and using an installed one as the model, through ACP."""
