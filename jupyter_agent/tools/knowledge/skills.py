"""Skills: folders with a `SKILL.md`, listed for the model and loaded when it asks."""

import re
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import head_and_tail, one_line
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths
from jupyter_agent.files.text import listed
from jupyter_agent.files.walk import Walk
from jupyter_agent.tools.knowledge.texts import StandingText, as_text, content, project_file

Origin = Literal["project", "personal", "built in"]

FRONT_MATTER = r"(?ms)\A---[ \t]*\n(.*?)^---[ \t]*$"
LONGEST_FRONT_MATTER = 8000
LONGEST_TEXT = 24_000
MOST_SKILLS = 200  # in one folder
MOST_FILES = 30


@frozen
class Skill:
    name: str
    origin: Origin
    file: Path


def find_skills(ctx: ToolContext) -> dict[str, Skill]:
    """By folder name. The project's hide the user's, and those the built-in ones."""
    files: dict[Origin, tuple[Path, ...]] = {
        "project": _skill_files(ctx.workspace / ".agent" / "skills"),
        "personal": _skill_files(ctx.config_folder / "skills"),
        "built in": _shipped(),
    }
    found: dict[str, Skill] = {}
    for origin, held in files.items():
        for file in held:
            name = file.parts[-2]
            found.setdefault(name.lower(), Skill(name, origin, file))
    return found


def _skill_files(folder: Path) -> tuple[Path, ...]:
    try:
        spelled = (file for file in folder.glob("*/*") if file.name.lower() == "skill.md")
        return tuple(sorted(islice(spelled, MOST_SKILLS)))
    except OSError:
        return ()


@cache
def _shipped() -> tuple[Path, ...]:
    return _skill_files(Path(__file__).with_name("shipped"))


def read_skill(ctx: ToolContext, skill: Skill) -> tuple[str, str]:
    """Its description and its instructions."""
    file = project_file(ctx, skill.file) if skill.origin == "project" else skill.file
    text = as_text(content(file))
    if not (front := re.match(FRONT_MATTER, text[:LONGEST_FRONT_MATTER])):
        return one_line(text.partition("\n")[0].lstrip("# ")), text
    return _description(front[1]), text[front.end() :].strip()


@lru_cache(maxsize=2 * MOST_SKILLS)
def _description(front_matter: str) -> str:
    import yaml

    try:
        fields = yaml.load(front_matter, yaml.BaseLoader)  # strings, lists and dicts only
    except (yaml.YAMLError, RecursionError):
        # `description: Use when: ...` is not YAML, but many published skills are written so.
        fields = dict(re.findall(r"(?m)^(description):(.*(?:\n[ \t].*)*)", front_matter))
    value = fields.get("description") if isinstance(fields, dict) else None
    return one_line(value, 1024) if isinstance(value, str) else ""


class SkillIndex(StandingText):
    name = "skills"

    def current(self, occasion: Occasion) -> str:
        if self.ctx.agent.model.capabilities.loop != "native":  # the others have no load_skill
            return ""
        described, general = {}, []
        for skill in find_skills(self.ctx).values():
            if skill.origin == "built in":  # their names say enough
                general.append(skill.name)
                continue
            try:
                described[listed(skill.name)] = read_skill(self.ctx, skill)[0]
            except ToolError as error:
                self.warn(occasion, error)
        room = occasion.budget // 2
        each = (room - sum(len(name) + 3 for name in described)) // max(len(described), 1)
        lines = [
            f"{name}: {one_line(text, each)}" if text and each > 20 else name
            for name, text in described.items()
        ]
        own = head_and_tail("\n".join(lines), room)
        return "\n".join(filter(None, ["For load_skill:", own, ", ".join(general)]))


@tool(
    mutates=False, headline="Loading the skill {name}", kind=Kind.READ, core=True, keeps_schema=True
)
def load_skill(ctx: ToolContext, name: str) -> Result:
    """Get a listed skill's instructions, before a task that it covers."""
    skills = find_skills(ctx)
    if not (skill := skills.get(name.strip().lower())):
        known = one_line(", ".join(skills), 2000)
        raise ToolError(f"There is no skill named {one_line(name, 64)}. The skills are: {known}.")
    description, body = read_skill(ctx, skill)
    text = head_and_tail(body, LONGEST_TEXT) or "The skill has no instructions."
    if others := _other_files(ctx, skill):
        text += f"\n\nIts files, in {paths.shown(ctx, skill.file.parent)}: {', '.join(others)}"
    return Result(text, description, schema_text=ctx.secrets.scrub(text))


def _other_files(ctx: ToolContext, skill: Skill) -> list[str]:
    folder = skill.file.parent
    if skill.origin == "project" and not paths.is_inside(ctx, folder.resolve()):
        return []
    others = (file for file in Walk(ctx, folder) if file != skill.file and file.name[0] != ".")
    return sorted(
        listed(file.relative_to(folder).as_posix()) for file in islice(others, MOST_FILES)
    )
