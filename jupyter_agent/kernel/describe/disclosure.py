"""The one place where `share` decides how a label, a type or a value is written."""

from collections.abc import Sequence

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.options import Share
from jupyter_agent.core.secrets import MASK
from jupyter_agent.core.text import one_line
from jupyter_agent.kernel.describe.labels import Labels, label_text
from jupyter_agent.kernel.describe.literals import MISSING, is_secret_label, literal, quoted


@frozen
class Disclosure:
    labels: Labels
    schema: bool  # share=schema: labels are vetted too
    values: bool  # false for a secret as well

    @classmethod
    def of(cls, share: Share, labels: Labels, name: str = "") -> "Disclosure":
        schema = share == "schema"
        return cls(labels, schema, not schema and not is_secret_label(name))

    def label(self, label: object) -> str:
        """Quoted unless it is one word, so that stray spaces and numbers-as-text can be seen."""
        if type(label) is tuple:
            return f"({', '.join(map(self.label, label))})"
        if self.schema and not self.labels.allows(label):
            return self.labels.show(label)
        text = label_text(label)
        bare = not issubclass(type(label), str) or (text.isidentifier() and len(text) < 30)
        return text if bare else quoted(text, 120)

    def type(self, text: str) -> str:
        return one_line(self.labels.show_type(text) if self.schema else text, 100)

    def examples(self, label: object, values: Sequence[object], most: int = 3) -> str:
        """The first few that differ and are not missing."""
        if not self.values or not values:
            return ""
        if is_secret_label(label):
            return MASK
        found: dict[str, None] = {}
        for value in values:
            if (text := literal(value, 40, 3, 1)) not in MISSING:
                found[text] = None
                if len(found) == most:
                    break
        return ", ".join(found)
