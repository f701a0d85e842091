"""The models of one kernel: getting one by name, setting one up, and checking it."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from jupyter_agent.agents.outside import OutsideAgents, is_outside
from jupyter_agent.core.model import Capabilities, Model
from jupyter_agent.core.options import Options
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.models.facts import Facts
from jupyter_agent.models.habits import Habits
from jupyter_agent.models.keys import Keys
from jupyter_agent.models.providers import Offer, provider_named, split_name
from jupyter_agent.models.records import Records
from jupyter_agent.models.remote import RemoteModel, Services

__all__ = ["Models", "Offer"]

KEY_FILE = "keys.json"


class Models:
    def __init__(
        self,
        options: Callable[[], Options],
        secrets: Secrets,
        config_folder: Path,
        data_folder: Path,
    ) -> None:
        keys = Keys(config_folder / KEY_FILE, secrets)
        records, habits = Records(data_folder / "capabilities"), Habits(data_folder / "loops")
        self._services = Services(options, secrets, keys, records, habits)
        self._data_folder = data_folder
        self._models: dict[tuple[str, str], RemoteModel] = {}
        self.agents = OutsideAgents(options)

    def get(self, name: str) -> Model:
        return self.agents.get(name) if is_outside(name) else self._get(name)

    def record(self, name: str) -> Capabilities:
        """With its prices, which a turn loads only once its request has gone."""
        if not is_outside(name):
            self._get(name).load_prices()
        return self.get(name).capabilities

    def demote(self, name: str, lacks: Literal["tools", "vision"]) -> None:
        """Record that the provider refused this model's tools or images."""
        if is_outside(name):
            self.agents.installed(name).refuse_images()  # every agent takes tools
        else:
            self._get(name).demote(Facts(tools=False) if lacks == "tools" else Facts(vision=False))

    def note_habit(self, name: str, writes_code: bool | None, lasting: bool) -> None:
        """Record whether this model, when it is offered tools, writes code blocks instead."""
        base = self._services.options().base_url
        self._services.habits.note(self._get(name).name, base, writes_code, lasting)

    def offers(self) -> list[Offer]:
        """Those that are ready come first."""
        from jupyter_agent.models import installed_agents, readiness

        agents = installed_agents.offers(self._services.options())
        return sorted([*readiness.offers(self._services), *agents], key=lambda o: not o.ready)

    def save_key(self, provider: str, key: str | None) -> None:
        self._services.keys.save(provider_named(provider), key)

    def check(self, name: str) -> list[tuple[bool, str]]:
        """Whether each thing that the model needs is in place, and the remedy if not."""
        from jupyter_agent.models.readiness import check

        if is_outside(name):
            return self.agents.check(name)
        return check(lambda: self._get(name), self._services)

    def close(self) -> None:
        self.agents.close()
        while self._models:
            self._models.popitem()[1].close()

    def _get(self, name: str) -> RemoteModel:
        provider, model = split_name(name)
        if (key := (provider.name, model)) not in self._models:
            if provider.name == "local":
                from jupyter_agent.models.embedded import EmbeddedModel

                self._models[key] = EmbeddedModel(
                    provider, model, self._services, self._data_folder
                )
            else:
                self._models[key] = RemoteModel(provider, model, self._services)
        return self._models[key]
