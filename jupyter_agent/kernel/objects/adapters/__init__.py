"""One package for each data library, which holds all that we know of its objects.

To add a library, subclass `Library` in a new package and list it here. No adapter imports its
library before it is handed one of that library's objects.
"""

from jupyter_agent.kernel.objects.adapters.arrow import Arrow
from jupyter_agent.kernel.objects.adapters.library import Library
from jupyter_agent.kernel.objects.adapters.numpy import Numpy
from jupyter_agent.kernel.objects.adapters.pandas import Pandas
from jupyter_agent.kernel.objects.adapters.polars import Polars

LIBRARIES: tuple[Library, ...] = (Numpy(), Pandas(), Polars(), Arrow())
BY_PACKAGE = {name: each for each in LIBRARIES for name in (each.name, *each.extensions)}
