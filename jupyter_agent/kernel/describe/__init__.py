"""What the model is told about the objects in the kernel."""

from jupyter_agent.kernel.describe.labels import Labels
from jupyter_agent.kernel.describe.profiles import profile
from jupyter_agent.kernel.describe.questions import suggestions
from jupyter_agent.kernel.describe.summaries import shape, summary
from jupyter_agent.kernel.describe.variables import Variables

__all__ = ["Labels", "Variables", "profile", "shape", "suggestions", "summary"]
