"""The live namespace: running scripts in it, describing it, and putting it back."""
