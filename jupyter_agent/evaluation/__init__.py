"""`jupyter agent eval`: put questions with known answers to a model, and score it."""

from jupyter_agent.evaluation.command import main

__all__ = ["main"]
