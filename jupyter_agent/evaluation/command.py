"""The command: its flags, and the run through the questions that are left."""

import argparse
import math
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.evaluation import report
from jupyter_agent.evaluation.questions import Question, read_questions
from jupyter_agent.evaluation.results import Arm, Results
from jupyter_agent.models.providers import split_name
from jupyter_agent.settings import JupyterAgent, config_folder
from jupyter_agent.ui.markup import visible


def main(argv: Sequence[str]) -> int:
    """0 once every question has its result, whatever the score."""
    arguments = _parser().parse_args(argv)
    try:
        with _ended_by_interrupt():
            return _evaluate(arguments)
    except AgentError as error:
        _tell(str(error))
        return 1
    except KeyboardInterrupt:
        _tell("\nStopped. The same command goes on from here.")
        return 130


@contextmanager
def _ended_by_interrupt() -> Iterator[None]:
    """`kill` and a closed terminal would otherwise leave the scratch folder behind."""
    with ExitStack() as stack:
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) == signal.SIG_DFL:  # not under nohup
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _evaluate(arguments: argparse.Namespace) -> int:
    questions = _chosen(read_questions(arguments.questions), arguments.level)[: arguments.limit]
    model = _model(arguments.model)
    arm: Arm = "baseline" if arguments.baseline else "agent"
    name = re.sub(r"[^\w.-]+", "-", f"{arguments.questions.stem[:60]}.{model[-80:]}.{arm}.jsonl")
    results = Results(arguments.output or Path(name), model, arm)
    _ask_the_rest(questions, results, model, arm, arguments.time_limit)
    scored = [(question, made) for question in questions if (made := results.get(question))]
    print(visible(f"{model}, {arm} arm\n\n{report.summary(scored)}\nResults: {results.path}"))
    if failed := sum(not made.is_final for _, made in scored):
        raise AgentError(f"{counted(failed, 'question')} ended in an error. Run again to retry.")
    return 0


def _ask_the_rest(
    questions: Sequence[Question], results: Results, model: str, arm: Arm, time_limit: float
) -> None:
    from jupyter_agent.evaluation.trial import attempt

    earlier = [(question, results.get(question)) for question in questions]
    left = [question for question, made in earlier if made is None]
    # Retries come last, so that a question that always fails holds up no other.
    left += [question for question, made in earlier if made and not made.is_final]
    if left and not find_spec("pandas"):
        raise AgentError("The tables are loaded with pandas: `pip install pandas`.")
    if finished := len(questions) - len(left):
        _tell(f"{finished} of {counted(len(questions), 'question')} already in {results.path}.")
    for number, question in enumerate(left, finished + 1):
        _tell(f"[{number}/{len(questions)}] {one_line(question.id, 40)}: ", end="")
        try:
            results.add(question, made := attempt(question, model, arm, time_limit))
        except AgentError:
            _tell("not asked.")
            raise
        if not made.is_final and not made.rounds:
            _tell("no reply.")
            raise AgentError(made.reason)
        _tell(report.progress(question, made))


def _chosen(questions: list[Question], levels: list[str] | None) -> list[Question]:
    present = dict.fromkeys(question.level for question in questions)
    for level in levels or ():
        if level not in present:
            raise AgentError(f"No question has the level {level!r}. Try {', '.join(present)}.")
    return [question for question in questions if not levels or question.level in levels]


def _model(given: str | None) -> str:
    settings = JupyterAgent(config_folder())
    if faults := settings.faults():
        raise AgentError(faults[0])
    if settings.options().share == "schema":
        raise AgentError("share=schema hides the answers. Set JUPYTER_AGENT_SHARE=values to run.")
    if not (name := given or settings.options().model):
        raise AgentError("No model is chosen. Pass --model PROVIDER:NAME.")
    provider, model = split_name(name)
    if provider.name == "local" and Path(model).is_file():
        model = str(Path(model).resolve())  # the kernel starts in another folder
    return f"{provider.name}:{model}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="jupyter agent eval",
        description="Score a model on questions with known answers. The model's code runs"
        " unreviewed, with your rights, in a scratch folder.",
    )
    option = parser.add_argument
    option("questions", type=Path, help="a JSON Lines file, with tables/ or files/ beside it")
    option("--model", metavar="PROVIDER:NAME", help="default: the model in your settings")
    option("--baseline", action="store_true", help="use a bare run-code loop, not the agent")
    option("--level", action="append", type=str.lower, help="only this level; may be repeated")
    option("--limit", type=count, metavar="N", help="only the first N questions")
    option("--time-limit", type=seconds, default=600, metavar="SECONDS", help="each; default: 600")
    option("-o", "--output", type=Path, help="the results; default: QUESTIONS.MODEL.ARM.jsonl")
    return parser


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be more than 0")
    return float(text)


def _tell(text: str, end: str = "\n") -> None:
    print(visible(text), end=end, file=sys.stderr, flush=True)
