"""The tools that run commands, install packages and wait."""

from jupyter_agent.tools.shell.commands import bash
from jupyter_agent.tools.shell.packages import install_package
from jupyter_agent.tools.shell.waiting import Waits, wait
from jupyter_agent.tools.test_gate import TestGate, run_tests

TOOLS = (bash, install_package, wait, run_tests)
HOOKS = (TestGate, Waits)
