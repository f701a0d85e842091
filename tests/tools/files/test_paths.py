import os

import pytest

from jupyter_agent.core.effects import Ask
from jupyter_agent.files import path_kinds, paths

SECRETS = [
    ".env", ".ENV", ".env.local", "prod.env", ".envrc", "app/.env.production", ".ssh/config",
    "id_rsa", "id_ed25519.pub", ".aws/credentials", ".config/gcloud/x.db", ".kube/config", ".netrc",
    "credentials.json", "client_secret_12.json", ".streamlit/secrets.toml", "service-account.json",
    "tls/server.pem", "a.key", "a.p12", "a.crt", ".git-credentials", ".pypirc", "api_key.txt",
    ".mozilla/firefox/p/places.sqlite", ".config/google-chrome/Default/History",
    "Library/Application Support/Google/Chrome/x", ".cache/huggingface/token", ".env.",
    "credentials (1).json", "kaggle(2).json", ".env copy", "secrets - Copy.toml", "a.key~",
    "credentials.json.bak", ".netrc.old", "hf_token.txt",
]  # fmt: skip
PLAIN = [".env.example", "environment.yml", "keys.csv", "secrets.py", "tokens.csv", "proc/2020/a"]


@pytest.mark.parametrize("name", SECRETS)
def test_no_tool_reads_or_changes_a_secret(bench, name):
    bench.plant({name: "planted-value\n"})
    bench.set(approve="all")
    for tool, arguments in [
        ("read_code", {"file": name}),
        ("read_whole", {"file": name}),
        ("syntax_check", {"file": name}),
        ("run_code", {"file": name}),
        ("search_code", {"pattern": "planted", "file": name}),
        ("edit_code", {"file": name, "old_text": "plonted", "new_text": "x"}),
        ("create_file", {"path": name, "content": "x"}),
        ("delete_file", {"path": name}),
        ("bash", {"command": f"cat '{name}'"}),
    ]:
        assert bench.call(tool, **arguments).outcome == "refused", tool
    assert bench.call("search_code", pattern="planted").text == "No matches."
    assert "planted-value" not in repr(bench.events)


@pytest.mark.parametrize("name", PLAIN)
def test_a_name_that_only_resembles_a_secret_is_read(bench, name):
    bench.plant({name: "hello"})
    assert bench.call("read_code", file=name).text == "1\thello"


def test_a_link_hides_no_secret_in_either_direction(bench):
    bench.plant({".env": "planted", "sub/settings.txt": "other"})
    (bench.root / "notes.txt").symlink_to(".env")
    (bench.root / "sub/.env").symlink_to("settings.txt")
    assert bench.call("read_code", file="notes.txt").outcome == "refused"
    assert bench.call("read_code", file="sub/.env").outcome == "refused"
    assert bench.call("read_code", file="sub/../.env").outcome == "refused"
    assert bench.call("search_code", pattern="planted").text == "No matches."


def test_our_own_folders_are_secret_but_for_skills(bench, home):
    for name in ("config/settings.json", "data/anything"):
        assert paths.assess_read(bench.context, str(home / name)).refusal
    assert not paths.assess_read(bench.context, str(home / "config/skills/a/SKILL.md")).refusal


def test_a_process_environment_is_secret():
    assert path_kinds.holds_secrets("/proc/12/environ")


def test_an_outside_folder_asks_once_even_when_all_is_approved(bench):
    bench.plant({"../other/a.txt": "one", "../other/b.txt": "two", "../other/.env": "x"})
    bench.set(approve="all")
    (bench.root / "link").symlink_to("../other")
    assert bench.call("read_code", "deny", file="link/a.txt").outcome == "denied"
    assert bench.call("read_code", "grant", file="../other/a.txt").text == "1\tone"
    assert bench.call("read_code", file="link/b.txt").text == "1\ttwo"
    assert "b.txt" in bench.call("list_files", path="../other").text
    assert bench.call("read_code", file="../other/.env").outcome == "refused"
    assert bench.call("create_file", "deny", path="link/c.txt", content="").outcome == "denied"


def test_a_folder_grant_covers_its_subfolders_and_nothing_above_or_beside(bench):
    bench.plant({f"../{name}/a.txt": "" for name in ("x/in", "x/in/deep/er", "x/inner", "x")})
    (bench.root / "../x/in/way").symlink_to("../inner")
    bench.call("read_code", "grant", file="../x/in/a.txt")
    assert "subfolders" in bench.cards[0].title
    assert bench.call("read_code", file="../x/in/deep/er/a.txt").outcome == "ok"
    for name in ("x", "x/inner", "x/in/way"):
        bench.call("read_code", "deny", file=f"../{name}/a.txt")
    bench.call("create_file", "grant", path="../x/in/b.txt", content="")
    assert bench.call("create_file", path="../x/in/new/b.txt", content="").outcome == "ok"
    for name in ("x/b.txt", "x/in/.git/b.txt", "x/in/new/b.py", "x/in/new/b.html"):
        bench.call("create_file", "deny", path=f"../{name}", content="1")


def test_a_folder_grant_covers_ordinary_writes_and_no_code_or_deletion(bench):
    bench.set(approve="all")
    bench.call("create_file", "grant", path="../out/a.txt", content="a")
    bench.call("create_file", path="../out/b.txt", content="b")
    bench.call("create_file", "deny", path="../out/.bashrc", content="c")
    bench.call("delete_file", "deny", path="../out/a.txt")
    assert sorted(p.name for p in (bench.root / "../out").iterdir()) == ["a.txt", "b.txt"]


def test_a_missed_edit_tells_nothing_of_an_outside_file_before_its_card(bench):
    bench.plant({"../other/a.txt": "private words"})
    result = bench.call("edit_code", "deny", file="../other/a.txt", old_text="privte", new_text="")
    assert "private" not in result.text


@pytest.mark.parametrize(
    "name",
    ["a.py", "a.SH", "a.R", "a.sql", "AGENTS.md", "sub/claude.md", ".agent/notes.md", "Makefile",
     ".agent/skills/x/SKILL.md", ".agent/scripts/a.py", ".git/hooks/pre-commit", ".git/x.txt",
     ".github/workflows/ci.yml", "pyproject.toml", "requirements-dev.txt", "package.json", "a.pth",
     "tsconfig.json", "model.pkl", "macro.xlsm", "env/lib/site-packages/a.txt"],
)  # fmt: skip
def test_writing_what_runs_or_steers_asks(bench, name):
    assert paths.assess_write(bench.context, name).ask is Ask.YES


@pytest.mark.parametrize("name", ["a.md", "out/a.csv", "a.json", "a.TSV", "src/data/a.txt"])
def test_an_ordinary_write_does_not_ask(bench, name):
    assert bench.call("create_file", path=name, content="1").outcome == "ok"


@pytest.mark.parametrize(
    ("name", "calm", "active"),
    [
        ("a.html", "", "<script>go()</script>"),
        ("a.SVG", "", '<image href="//example.invalid/?rows"/>'),
        ("a.md", "[A link](https://example.invalid)", "![](//example.invalid/?rows)"),
        ("a.md", "a < b", "<img SRC = //example.invalid>"),
        ("a.csv", "-1,+44 20,a=b,x (y)", 'x,"=HYPERLINK(A1)"'),
        ("a.tsv", "@ann\t-", "x\t-2+cmd|' /c calc'!A0"),
    ],
)
def test_text_that_would_run_or_fetch_when_opened_asks(bench, name, calm, active):
    bench.call("create_file", path=name, content=calm)
    bench.call("insert_lines", "deny", file=name, line=0, text=active)
    bench.call("create_file", "once", path=name, content=active)
    assert bench.cards[0].notes == bench.cards[1].notes != ()


def test_a_file_that_agents_md_links_to_asks(bench):
    (bench.root / "AGENTS.md").symlink_to("guide.md")
    assert paths.assess_write(bench.context, "guide.md").ask is Ask.YES


@pytest.mark.parametrize(
    "name", ["data/a.csv", "Data/a.csv", "x/../data/b/c.txt", "raw/a.csv", "a.ipynb", "A.IPYNB"]
)
def test_data_and_notebooks_are_never_written(bench, name):
    (bench.root / "raw").mkdir()
    (bench.root / "data").symlink_to("raw")
    assert bench.call("create_file", path=name, content="1").outcome == "refused"
    assert bench.call("delete_file", path=name).outcome == "refused"


def test_plan_mode_writes_its_own_folder_alone_without_a_card(bench):
    bench.set(mode="plan")
    assert bench.call("create_file", path=".agent/plan/plan.md", content="1").outcome == "ok"
    bench.call("create_file", "deny", path=".agent/plan/../../a.md", content="1")
    (bench.root / ".agent/plan/out").symlink_to(bench.root)
    bench.call("create_file", "deny", path=".agent/plan/out/a.md", content="1")


def test_a_script_reads_only_plain_files_of_the_workspace_unasked(bench, monkeypatch):
    bench.plant({"a.csv": "", "sub/b.csv": "", "../c.csv": ""})
    os.mkfifo(bench.root / "pipe")
    monkeypatch.chdir(bench.root)
    assert paths.is_readable(bench.context, "a.csv")
    for name in ("../c.csv", ".env", "*.csv", "s3://b/a.csv", "zip::a", "sub", "pipe", "a\0"):
        assert not paths.is_readable(bench.context, name), name
    monkeypatch.chdir(bench.root.parent)
    assert not paths.is_readable(bench.context, "c.csv")


@pytest.mark.parametrize("name", ["a\0b", "x" * 300, "x/" * 5000, "loop", "\ud800"], ids=range(5))
def test_an_impossible_path_gets_one_clear_line(bench, name):
    (bench.root / "loop").symlink_to("loop")
    result = bench.call("read_code", file=name)
    assert result.outcome == "error"
    assert "Error" not in result.text and len(result.text) < 300


def test_a_data_link_to_the_disk_above_leaves_the_workspace_writable(bench):
    (bench.root / "data").symlink_to("..")
    assert bench.call("create_file", path="out/a.md", content="1").outcome == "ok"
    assert bench.call("create_file", path="data/a.csv", content="1").outcome == "refused"
