"""The clouds that host other makers' models: one `Access` each."""
