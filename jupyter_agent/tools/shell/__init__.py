"""The tools that run commands, install packages and wait."""

from jupyter_agent.tools.pytest_gate import PytestGate, run_tests
from jupyter_agent.tools.shell.commands import bash
from jupyter_agent.tools.shell.packages import install_package
from jupyter_agent.tools.shell.waiting import Waits, wait

TOOLS = (bash, install_package, wait, run_tests)
HOOKS = (PytestGate, Waits)
