import os

import pytest
import yaml

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.model import Capabilities
from jupyter_agent.core.turn import Outcome
from jupyter_agent.tools.knowledge.skills import find_skills

SKILL = "---\nname: churn\ndescription: How we count churn\n---\n\nUse 90 days.\n"


def test_guidance_is_sent_once_and_again_when_it_changes_or_goes(study):
    assert study.told("guidance") == ""
    file = study.plant("AGENTS.md", "\ufeffMoney is in cents.\r\nWeeks start on Monday.\r\n")
    assert study.told("guidance", fresh=False).endswith(
        ".\nMoney is in cents.\nWeeks start on Monday."
    )
    assert study.told("guidance", fresh=False) == ""
    assert "cents" in study.told("guidance", fresh=True)
    file.write_text("Money is in euros.")
    assert "euros" in study.told("guidance", fresh=False, preview=True)
    changed = study.told("guidance", fresh=False)
    assert "replaces" in changed and "euros" in changed
    file.unlink()
    assert "none now" in study.told("guidance", fresh=False)


def test_long_guidance_is_cut_and_the_user_hears_of_it_once(study):
    study.plant("AGENTS.md", "A rule. " * 5000)
    for _ in range(2):
        told = study.told("guidance", budget=800)
    assert len(told) < 1000 and told.endswith("The rest is in AGENTS.md.]")
    assert len(study.notices) == 1 and "first 800 characters" in study.notices[0]


def test_a_key_pasted_into_guidance_is_masked(study):
    study.plant("AGENTS.md", "Connect to postgres://ann:hunter2hunter2@db/sales")
    assert "ann:[redacted]@db" in study.told("guidance")


@pytest.mark.parametrize("link", ["AGENTS.md", ".agent/notes.md", ".agent/skills/x/SKILL.md"])
@pytest.mark.parametrize("target", ["../outside.md", ".env", ".ssh/a.md", "t.csv", "data/a.md"])
def test_a_link_is_no_way_to_a_secret_a_table_or_an_outside_file(study, link, target):
    (study.root / link).parent.mkdir(parents=True, exist_ok=True)
    (study.root / link).symlink_to(study.plant(target, "PRIVATE"))
    told = [study.told(block) for block in ("guidance", "notes", "skills")]
    told += [study.call("load_skill", name="x").text, study.call("notes").text]
    assert "PRIVATE" not in "".join([*told, study.type("/skills")])
    assert f"{link} is not used" in study.notices[0]


def test_a_linked_folder_is_no_way_out_either(study):
    study.plant("../elsewhere/skills/x/SKILL.md", "PRIVATE")
    (study.root / ".agent").symlink_to(study.root.parent / "elsewhere")
    assert "PRIVATE" not in study.told("skills") + study.call("load_skill", name="x").text


def test_guidance_may_be_a_link_to_a_page_of_the_project(study):
    (study.root / "AGENTS.md").symlink_to(study.plant("docs/guide.md", "Use polars."))
    assert "Use polars." in study.told("guidance")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "not an ordinary file"),
        (lambda path: path.write_text("Rules.", "utf-16"), "Save it as UTF-8"),
        (os.mkdir, "not an ordinary file"),
        (lambda path: path.symlink_to(path), "AGENTS.md"),
        (lambda path: path.write_bytes(b"x" * 1_000_001), "over the limit"),
    ],
)
def test_unusable_guidance_is_a_warning_and_no_failure(study, make, cause):
    make(study.root / "AGENTS.md")
    assert study.told("guidance") == ""
    assert cause in study.notices[0]


def test_six_skills_ship_in_the_convention_and_cost_little(study):
    index, skills = study.told("skills"), find_skills(study.context)
    assert len(skills) == 6 and len(index) < 160
    for name, skill in skills.items():
        assert yaml.safe_load(skill.file.read_text().split("---\n")[1])["name"] == name
        assert name in index
        assert 500 < len(study.call("load_skill", name=name).text) < 2000


@pytest.mark.parametrize(
    ("saved", "description"),
    [
        (SKILL, "How we count churn"),
        (SKILL.replace("\n", "\r"), "How we count churn"),
        ("\ufeff" + SKILL.replace("\n", "\r\n"), "How we count churn"),
        ("\n\n" + SKILL.replace("---\n", "--- \n"), "How we count churn"),
        (SKILL.replace(": How we count", ": >\n  How we\n  count"), "How we count churn"),
        (SKILL.replace("How we", "Use when: we"), "Use when: we count churn"),
        (SKILL.replace("How we", "Use when: we\n "), "Use when: we count churn"),
        (SKILL.replace("How we count churn", "2024"), "2024"),
        ("# Counting churn\n\nUse 90 days.", "Counting churn"),
    ],
)
def test_a_skill_is_read_however_it_was_saved(study, saved, description):
    study.plant(".agent/skills/churn/SKILL.md", saved)
    index = study.told("skills")
    assert f"\nchurn: {description}\n" in index and "90 days" not in index
    assert study.call("load_skill", name="Churn").text.endswith("Use 90 days.")


@pytest.mark.parametrize("front", ["[" * 3000, "- a", "description: [a]", "a: !!python/name:id"])
def test_a_skill_with_senseless_front_matter_is_listed_by_name(study, front):
    study.plant(".agent/skills/odd/SKILL.md", f"---\n{front}\n---\nStill useful.")
    assert "\nodd\n" in study.told("skills")
    assert study.call("load_skill", name="odd").text == "Still useful."


def test_the_project_hides_the_user_who_hides_the_built_in(study):
    study.plant(study.config / "skills/clean-data/SKILL.md", "Mine.")
    assert study.call("load_skill", name="clean-data").text == "Mine."
    study.plant(".agent/skills/clean-data/SKILL.md", "Ours.")
    study.plant(".agent/skills/clean-data/scripts/fix.py", "")
    for litter in (".git/HEAD", ".DS_Store", "scripts/__pycache__/fix.pyc"):
        study.plant(f".agent/skills/clean-data/{litter}", "")
    loaded = study.call("load_skill", name="clean-data").text
    assert loaded == "Ours.\n\nIts files, in .agent/skills/clean-data: scripts/fix.py"
    assert "| clean-data | project | Ours. |" in study.type("/skills")
    assert "Ours." in study.type("/skills clean-data")


def test_an_unknown_skill_names_the_known_ones(study):
    result = study.call("load_skill", name="../../etc")
    assert result.outcome is Outcome.ERROR and "draw-charts" in result.text
    with pytest.raises(AgentError, match="no skill nope"):
        study.type("/skills nope")


def test_many_skills_share_the_budget_and_keep_their_names(study):
    for number in range(30):
        study.plant(f".agent/skills/s{number}/SKILL.md", SKILL.replace("churn", "word " * 150))
    index = study.told("skills", budget=4000)
    assert len(index) < 2200 and all(f"\ns{number}: How" in index for number in range(30))


@pytest.mark.parametrize("loop", ["code", "chat", "single"])
def test_a_model_that_cannot_load_a_skill_gets_no_index(study, loop):
    study.model.capabilities = Capabilities(loop=loop)
    assert study.told("skills") == ""
