"""Questions with known answers: reading them, wording them and grading a reply."""

import hashlib
import os
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any, cast

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import frozen
from jupyter_agent.evaluation.grading import Answer, agrees, final_answer, means, stated_values
from jupyter_agent.evaluation.lines import LARGEST_FILE, objects, read_bytes

NAME = re.compile(r"\w+")
LEVEL_IN_ID = re.compile(r"\b(?:easy|medium|hard)\b")
NO_LEVEL = "unrated"
MOST_FILES = 10_000


@frozen
class Question:
    id: str
    level: str
    prompt: str
    data: Path  # a table, or a folder of files
    answers: Mapping[str, Answer]
    prescribes_format: bool = True

    def files(self) -> dict[str, Path]:
        """What the model is given, by its name in the scratch folder."""
        if not self.data.is_dir():
            return {self.data.name: self.data}
        found = sorted(path for path in self.data.rglob("*") if path.is_file())
        return {path.relative_to(self.data).as_posix(): path for path in found}

    def digest(self) -> str:
        """Changes with whatever the model is given, and not with the labels."""
        digest = hashlib.sha256(self.prompt.encode(errors="replace"))
        for name, path in self.files().items():
            named = name.encode(errors="replace") + b"\0" if path != self.data else b""
            digest.update(b"\0" + named + read_bytes(path))
        return digest.hexdigest()[:16]

    def is_answered_by(self, reply: str) -> bool:
        if not self.prescribes_format:
            return means(final_answer(reply), self.answers["answer"])
        stated = stated_values(reply)
        return all(
            name in stated and agrees(stated[name], str(label))
            for name, label in self.answers.items()
        )


def read_questions(path: Path) -> list[Question]:
    questions: dict[str, Question] = {}
    for place, written in objects(path, read_bytes(path)):
        fields = {key.strip().lower(): value for key, value in written.items()}
        question = _question(place, fields, path)
        if questions.setdefault(question.id, question) is not question:
            raise AgentError(f"{place} repeats the id {question.id!r}. Give it one of its own.")
    if not questions:
        raise AgentError(f"{path} holds no questions. Write one JSON object on each line.")
    return list(questions.values())


def _question(place: str, fields: Mapping[str, Any], path: Path) -> Question:
    def text(name: str, required: bool = True) -> str:
        value = fields.get(name)
        if value is not None and not _is_scalar(value):
            raise AgentError(f'{place}: "{name}" must be text.')
        written = "" if value is None else str(value).strip()
        if required and not written:
            raise AgentError(f'{place} has no "{name}". Add it.')
        return written

    level = text("level", required=False).lower()
    constraints = text("constraints", required=False)
    answers: Mapping[str, Answer]
    if about_files := "answer" in fields and "table" not in fields:
        data = _folder(place, text("folder", required=False) or "files", path)
        given = "The data is in the files of the current folder and its subfolders."
        form = "@answer[value], with ; between the items of a list"
        answers = {"answer": _answer(place, fields["answer"])}
        level = level or next(iter(LEVEL_IN_ID.findall(text("id"))), "")
    else:
        data = _table(place, text("table"), path.parent)
        given = f"The table {data.name} is loaded as the pandas DataFrame `df`."
        form, answers = text("format"), _answers(place, fields.get("answers"))
    parts = [
        given,
        f"Question: {text('question')}",
        f"Constraints: {constraints}" if constraints else "",
        f"Give the final answer in this format: {form}",
    ]
    prompt = "\n".join(filter(None, parts))
    return Question(text("id"), level or NO_LEVEL, prompt, data, answers, not about_files)


def _parts(place: str, kind: str, name: str, folder: Path) -> tuple[str, ...]:
    written = PureWindowsPath(name)  # takes either kind of slash
    if written.anchor or ".." in written.parts:
        raise AgentError(f"{place}: the {kind} {name!r} is outside {folder}. Move it inside.")
    return written.parts


def _table(place: str, name: str, folder: Path) -> Path:
    parts = _parts(place, "table", name, folder)
    for parent in (folder / "tables", folder):
        if os.path.isfile(path := parent.joinpath(*parts)):  # noqa: PTH113  # it never raises
            return path
    raise AgentError(f"{place}: there is no table {name!r}. Put it in {folder / 'tables'}.")


def _folder(place: str, name: str, questions: Path) -> Path:
    folder = questions.parent.joinpath(*_parts(place, "folder", name, questions.parent))
    if not os.path.isdir(folder):  # noqa: PTH112  # it never raises
        raise AgentError(f"{place}: there is no folder {folder}. Put the data files in it.")
    if questions.resolve().is_relative_to(folder.resolve()):
        raise AgentError(f"{place}: {folder} holds the answers too. Give the data its own folder.")
    found = islice((path for path in folder.rglob("*") if path.is_file()), MOST_FILES + 1)
    sizes = [path.stat().st_size for path in found]
    if not 0 < len(sizes) <= MOST_FILES or sum(sizes) > LARGEST_FILE:
        raise AgentError(
            f"{place}: {folder} must hold 1 to {MOST_FILES:,} files, of at most "
            f"{LARGEST_FILE // 2**20} MiB in all, since each question gets a copy."
        )
    return folder


def _answer(place: str, written: Any) -> Answer:
    items = written if isinstance(written, list) else [written]
    if not (items and all(isinstance(i, str | int | float) and NAME.search(str(i)) for i in items)):
        raise AgentError(f'{place}: "answer" must be a number, a text or a list of those.')
    return cast(Answer, written)


def _answers(place: str, written: object) -> dict[str, str]:
    pairs = [list(pair) for pair in written.items()] if isinstance(written, dict) else written
    if not (isinstance(pairs, list) and pairs and all(map(_is_pair, pairs))):
        raise AgentError(f'{place}: "answers" must be pairs, such as [["mean", "4.5"]].')
    answers: dict[str, str] = {}
    for name, value in ((str(name).strip(), str(value).strip()) for name, value in pairs):
        if not NAME.fullmatch(name) or "]" in value or answers.setdefault(name, value) != value:
            raise AgentError(
                f"{place}: no reply could match the answer {name!r}. Give each name once, in"
                " letters, digits and _, and keep ] out of its value."
            )
    return answers


def _is_pair(pair: object) -> bool:
    return isinstance(pair, list) and len(pair) == 2 and all(map(_is_scalar, pair))


def _is_scalar(value: object) -> bool:
    return type(value) in (str, int, float)
