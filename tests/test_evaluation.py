import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent import cli
from jupyter_agent.core.errors import AgentError
from jupyter_agent.evaluation.grading import final_answer, means, stated_values
from jupyter_agent.evaluation.questions import Question, read_questions
from jupyter_agent.evaluation.results import Attempt, Results
from tests.support.kernel import user_environment
from tests.support.model_server import Reply, script

TABLE = "shop,price\nnorth,2\nsouth,7\n"
MODEL = "compatible:scripted"


def question(id=1, **changes):
    return {
        "id": id, "question": f"Question {id}: what do the prices add up to?",
        "constraints": "Use every row.", "format": "@total[number]", "table": "prices.csv",
        "level": "easy", "answers": [["total", "9"]],
    } | changes  # fmt: skip


def write(*questions):
    Path("q.jsonl").write_text("".join(json.dumps(each) + "\n" for each in questions))
    return Path("q.jsonl")


def recorded():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


@pytest.fixture(autouse=True)
def folder(workspace, monkeypatch):
    (workspace / "tables").mkdir()
    (workspace / "tables" / "prices.csv").write_text(TABLE)
    monkeypatch.chdir(workspace)


@pytest.fixture
def evaluate(model, home, monkeypatch, capsys):
    env = user_environment(home, model)
    for name in os.environ.keys() - env.keys():
        monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)

    def run(*flags):
        status = cli.main(["eval", "q.jsonl", "-o", "out.jsonl", *flags])
        out, err = capsys.readouterr()
        return status, [" ".join(line.split()) for line in out.splitlines()], err

    return run


def finish(*attempts):
    """Record attempts at the questions in order, as an earlier run would have."""
    results = Results(Path("out.jsonl"), MODEL, "agent")
    for each, attempt in zip(read_questions(Path("q.jsonl")), attempts, strict=False):
        results.add(each, attempt)


def test_each_question_gets_a_fresh_kernel_and_table_and_a_rerun_goes_on(evaluate, model):
    write(question(1), question(2, level="hard"))
    spoil = "print(df.price.sum())\nleft = df.pop('price')\ndf.to_csv('prices.csv')"
    model.will(script(spoil), lambda _: f"@total[{model.last_message().splitlines()[0]}]")
    status, _, err = evaluate("--limit", "1")
    assert (status, "[1/1] 1: right, 2 rounds" in err) == (0, True)
    assert "Use every row." in model.sent(0)
    assert "run_script" in model.tools(0)

    model.will(script("print('left' in globals(), list(df))"), Reply("@total[8]", cost=0.5))
    status, out, err = evaluate()
    assert model.last_message().startswith("False ['shop', 'price']")
    assert "Question 1" not in model.sent()
    assert (status, len(model.requests), "1 of 2 questions already" in err) == (0, 4, True)
    assert out[3].startswith("easy 1/1 100% 2.0 200 40 unknown")
    assert out[4].startswith("hard 0/1 0% 2.0 200 40 unknown")
    assert out[5].startswith("all 1/2 50%")
    assert Path("tables/prices.csv").read_text() == TABLE
    assert [line["right"] for line in recorded()] == [True, False]


def test_the_baseline_has_only_the_question_and_the_output_of_its_code(evaluate, model):
    write(question())
    blocks = "kept = 1\nprint('before')\n1 / 0", "exit_ = kept\nraise SystemExit", "df.price.sum()"
    model.will(*(f"```python\n{code}\n```" for code in blocks), "@total[9.0]")
    status, out, _ = evaluate("--baseline")
    assert (status, out[0], model.tools(0)) == (0, f"{MODEL}, baseline arm", [])
    assert [m["role"] for m in model.requests[0]["messages"]] == ["system", "user"]
    assert "price," not in model.sent(0)
    assert model.last_message(0) == read_questions(Path("q.jsonl"))[0].prompt
    assert [model.last_message(index) for index in (1, 2, 3)] == [
        "Output:\nbefore\nZeroDivisionError: division by zero\n",
        "Output:\nSystemExit\n",
        "Output:\n9\n",
    ]
    assert out[3].startswith("easy 1/1 100% 4.0 400 80")


def test_a_dead_kernel_and_the_round_cap_each_cost_one_question(evaluate, model, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_MAX_STEPS", "4")
    write(question(1), question(2))
    model.will("```python\nimport os\nos._exit(1)\n```", *["```python\nprint(1)\n```"] * 5)
    assert evaluate("--baseline")[0] == 0
    assert [(line["ending"], line["rounds"]) for line in recorded()] == [("crash", 0), ("limit", 4)]


def test_an_answer_that_does_not_end_in_time_is_wrong(evaluate, model):
    write(question())
    model.will(Reply("@total[9]" + " " * 40, hold=(hold := threading.Event())))
    status, out, _ = evaluate("--time-limit", "1")
    hold.set()
    assert (status, out[3][:11], "Verdicts: timeout 1." in out) == (0, "easy 0/1 0%", True)


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
def test_a_run_that_is_terminated_leaves_no_scratch_folder(model, home, tmp_path):
    write(question())
    (scratch := tmp_path / "scratch").mkdir()
    model.will("```python\nimport os, time\nos.kill(os.getppid(), 15)\ntime.sleep(600)\n```")
    command = "import sys; from jupyter_agent.cli import main; sys.exit(main(sys.argv[1:]))"
    done = subprocess.run(
        [sys.executable, "-c", command, "eval", "q.jsonl", "--baseline"],
        env=user_environment(home, model) | {"TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Stopped." in done.stderr) == (130, True), done.stderr
    assert list(scratch.iterdir()) == []


def test_a_provider_that_fails_stops_the_run_and_retries_come_last(evaluate, model):
    write(question(1), question(2), question(3))
    finish(Attempt("error", "No credit."))
    model.will(Reply("Incorrect API key", status=401))
    status, out, err = evaluate()
    assert (status, out, len(model.requests)) == (1, [], 1)
    assert "Question 2" in model.sent()
    assert "key" in err.splitlines()[-1]


def test_a_table_with_another_separator_is_refused_before_any_request(evaluate, model):
    write(question())
    Path("tables/prices.csv").write_text(TABLE.replace(",", ";"))
    status, _, err = evaluate()
    assert (status, model.requests, recorded()) == (1, [], [])
    assert "prices.csv: its columns are not separated by commas" in err


def test_the_report_gives_means_by_level_and_never_counts_an_unknown_cost_as_zero(evaluate):
    write(question(1, level="hard"), question(2, level="Easy"), question(3))
    finish(
        Attempt("done", "", "nine", 1, 10, 1, None, 1.0),
        Attempt("done", "", "@total[9]", 2, 1000, 10, 0.25, 2.0),
        Attempt("limit", "", "@total[9]", 5, 3000, 30, 0.5, 5.0),
    )
    assert evaluate()[1][3:10] == [
        "easy 1/2 50% 3.5 2,000 20 $0.3750 3.5",
        "hard 0/1 0% 1.0 10 1 unknown 1.0",
        "all 1/3 33% 2.7 1,337 14 over $0.2500 2.7",
        "",
        "Rounds, tokens, cost and seconds are means for a question.",
        "In all: 4,051 tokens, 8 s, cost over $0.7500.",
        "Verdicts: not in the format 1, right 1, limit 1.",
    ]
    assert evaluate("--level", "HARD")[1][3:5] == ["hard 0/1 0% 1.0 10 1 unknown 1.0", ""]


def test_a_changed_label_is_regraded_and_a_changed_question_or_table_is_asked_again(evaluate):
    write(question())
    finish(Attempt("done", answer="@total[8]"))
    write(question(answers={"total": 8}))
    assert evaluate()[1][3].startswith("easy 1/1")
    results = Results(Path("out.jsonl"), MODEL, "agent")
    assert results.get(read_questions(write(question(constraints="Other.")))[0]) is None
    Path("tables/prices.csv").write_text(TABLE + "east,1\n")
    assert results.get(read_questions(write(question()))[0]) is None


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--baseline"], "holds results of compatible:scripted in the agent arm"),
        (["--model", "compatible:other"], "holds results of compatible:scripted"),
        (["-o", "q.jsonl"], "q.jsonl, line 1 is not a result"),
        (["-o", "tables/prices.csv"], "line 1 is not one whole JSON object"),
        (["-o", "nowhere/out.jsonl"], "Cannot write"),
        (["--level", "hard"], "No question has the level 'hard'. Try easy."),
    ],
)
def test_a_bad_flag_gets_one_line_and_changes_no_file(evaluate, workspace, flags, cause):
    write(question())
    finish(Attempt("done"))
    before = {path: path.read_bytes() for path in workspace.rglob("*.*")}
    status, out, err = evaluate(*flags)
    assert (status, out, err.count("\n"), cause in err) == (1, [], 1, True)
    assert {path: path.read_bytes() for path in workspace.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("name", "value", "cause"), [("MODEL", "", "--model"), ("SHARE", "schema", "share=schema")]
)
def test_settings_that_rule_out_a_run_are_named(evaluate, monkeypatch, name, value, cause):
    write(question())
    monkeypatch.setenv(f"JUPYTER_AGENT_{name}", value)
    status, _, err = evaluate()
    assert (status, cause in err) == (1, True)


@pytest.mark.parametrize(("lost", "kept"), [(1, True), (2, False), (60, False)])
def test_a_line_torn_by_a_kill_loses_only_its_own_result(lost, kept):
    first, second = read_questions(write(question(1), question(2)))
    finish(Attempt("done"), Attempt("limit"))
    Path("out.jsonl").write_bytes(Path("out.jsonl").read_bytes()[:-lost])
    results = Results(Path("out.jsonl"), MODEL, "agent")
    assert (results.get(first), bool(results.get(second))) == (Attempt("done"), kept)
    results.add(second, Attempt("done"))
    assert [line["id"] for line in recorded()] == ["1", "2", "2"][: 2 + kept]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n \n" + text.replace("\n", "\n\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace('"level": "easy"', '"Level": " Easy"'),
        lambda text: text.replace('"9"', "9"),
    ],
)
def test_questions_saved_another_way_read_the_same(resave):
    clean = read_questions(path := write(question(1), question(2)))
    path.write_bytes(resave(path.read_text()).encode())
    assert read_questions(path) == clean


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('{"id": 2, "quest', "not one whole JSON object"),
        pytest.param("[" * 100_000, "not one whole JSON object", id="nested"),
        (question(1), "repeats the id '1'"),
        (question(2, table="gone.csv"), "no table 'gone.csv'"),
        (question(2, table="../q.jsonl"), "is outside"),
        (question(2, question=" "), 'has no "question"'),
        (question(2, format=["a"]), '"format" must be text'),
        (question(2, answers=[]), '"answers" must be pairs'),
        (question(2, answers=["ab"]), '"answers" must be pairs'),
        (question(2, answers=[["a b", "1"]]), "no reply could match"),
    ],
)
def test_a_damaged_question_is_named_by_its_line(second, cause):
    line = second if isinstance(second, str) else json.dumps(second)
    Path("q.jsonl").write_text(f"{json.dumps(question())}\r\n\r\n{line}", newline="")
    with pytest.raises(AgentError, match=f"^q.jsonl, line 3.*{cause}"):
        read_questions(Path("q.jsonl"))


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("@mean[1.50], @kind[not normal]", True),
        ("@kind[not normal] @mean[1.5000009] @extra[7]", True),
        ("@mean[2] @kind[not normal], or rather @mean[15e-1]", True),
        ("@mean[1.5] @kind[not normal], or rather @mean[2]", False),
        ("@mean[1.500001] @kind[not normal]", False),
        ("@mean[nan] @kind[not normal]", False),
        ("@mean[1.5] @kind[Not normal]", False),
        ("@mean[1.5] @kind[not normal", False),
        ("@mean[1.5]", False),
    ],
)
def test_a_reply_is_right_only_if_every_label_is_matched(reply, right):
    labelled = Question("1", "easy", "", Path(), {"mean": "1.50", "kind": "not normal"})
    assert labelled.is_answered_by(reply) is right


@given(st.dictionaries(st.text("ab_é1", min_size=1), st.text("@[a1 ,\n")), st.text("] .\n["))
def test_stated_values_are_read_back_from_any_prose(values, prose):
    assert stated_values(prose.join(f"@{name}[{text}]" for name, text in values.items())) == values


def test_the_published_questions_are_read_and_their_own_labels_score_full_marks(shared_data):
    questions = read_questions(shared_data / "dabench" / "questions.jsonl")
    assert [q.level for q in questions].count("easy") * 3 == len(questions) == 60
    for each in questions:
        assert each.is_answered_by(" ".join(f"@{n}[{v}]" for n, v in each.answers.items()))
        assert not each.is_answered_by(each.prompt)


def test_a_question_about_a_folder_of_files(evaluate, model, workspace):
    (workspace / "files" / "2024").mkdir(parents=True)
    (prices := workspace / "files" / "2024" / "prices.csv").write_text(TABLE)
    write({"id": "shops-hard-1", "question": "Which?", "answer": ["north", "south"], "scripts": []})
    code = "import os; print(open('2024/prices.csv').read(), os.listdir(), 'df' in globals())"
    model.will(script(code), "@answer[South; North]")
    status, out, _ = evaluate("--model", MODEL)
    assert status == 0 and any(line.startswith("hard 1/1") for line in out)
    assert "south,7\n ['2024'] False" in recorded()[0]["steps"][0]["result"]
    [asked] = read_questions(Path("q.jsonl"))
    before = asked.digest()
    prices.rename(prices.with_name("other.csv"))
    assert asked.digest() != before


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({}, "there is no folder"),
        ({"folder": "."}, "holds the answers too"),
        ({"folder": "../x"}, "is outside"),
        ({"folder": "tables", "answer": []}, "must be a number, a text or a list"),
    ],
)
def test_a_bad_question_about_a_folder_is_named(changes, told):
    with pytest.raises(AgentError, match=f"line 1: .*{told}"):
        read_questions(write({"id": 1, "question": "How many?", "answer": 3} | changes))


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        (2111635, ["@answer[2,111,635]", "So:\n**Answer:** 2111635."], ["@answer[2111636]", ""]),
        (0.523, ["@answer[0.5228]"], ["@answer[0.52]", "@answer[-0.523]", "0.523 or 0.6"]),
        (40, ["@answer[40.2%]"], ["@answer[40.6]", "@answer[" + "4" * 99 + "]"]),
        ("No", ["@answer[no]", "No."], ["@answer[Not known]", "Yes or no"]),
        (True, ["@answer[true]"], ["@answer[1]"]),
        ("Troy NY Area", ["@answer[Troy, NY Area]"], ["@answer[Troy]"]),
        ([2010, 2019], ["@answer[[2019, 2010]]", "2010 and 2019"], ["2010", "2010; 2011; 2019"]),
        (["Virginia", "West Virginia"], ["West Virginia, Virginia"], ["West Virginia"]),
    ],
)
def test_an_answer_may_be_spelled_freely_but_not_hedged(answer, right, wrong):
    assert [reply for reply in right + wrong if means(final_answer(reply), answer)] == right
