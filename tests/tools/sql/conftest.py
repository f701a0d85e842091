import pytest

from jupyter_agent.tools import sql
from tests.support.desk import Desk
from tests.support.postgres import postgres_server, programs


class SqlDesk(Desk):
    def __init__(self, workspace, home):
        super().__init__(sql.TOOLS, workspace, home)
        self.context.kernel.variables = lambda: dict(self.namespace)
        self.while_asking = lambda: None

    def ask(self, card):
        self.while_asking()
        return super().ask(card)

    def sql(self, query, *answers, connection="con"):
        """One call, whose cards must be exactly those that `answers` answer."""
        self.answers, asked = list(answers), len(self.cards)
        result = self.call("run_sql", query=query, connection=connection)
        assert len(self.cards) - asked == len(answers), (self.cards[asked:], result)
        return result

    @property
    def notes(self):
        return "\n".join(self.cards[-1].notes)


@pytest.fixture
def desk(workspace, home, monkeypatch):
    monkeypatch.chdir(workspace)
    return SqlDesk(workspace, home)


@pytest.fixture(scope="session")
def postgres():
    if not programs():
        pytest.skip("PostgreSQL is not installed")
    with postgres_server() as address:
        yield address
