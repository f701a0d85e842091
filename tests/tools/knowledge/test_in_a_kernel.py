from tests.support.model_server import call


def test_guidance_skills_notes_and_reminders_reach_a_real_turn(kernel, model, workspace):
    (workspace / "AGENTS.md").write_text("Money is in cents.")
    (workspace / ".agent/skills/churn").mkdir(parents=True)
    (workspace / ".agent/skills/churn/SKILL.md").write_text(
        "---\nname: churn\ndescription: Our definition\n---\nNinety quiet days."
    )
    model.will(
        call("load_skill", name="churn"),
        call("notes", text="Prefers tables", scope="personal"),
        call("remind", text="stretch your legs", when="in 0 seconds"),
        "Noted.",
        "Hello.",
    )
    assert kernel.run("%agent count churn", click=["Allow once"]).status == "ok"
    assert "Money is in cents." in model.sent(0) and "churn: Our definition" in model.sent(0)
    assert "Ninety" not in model.sent(0) and model.last_message(1) == "Ninety quiet days."

    assert "): stretch your legs" in kernel.run("%agent hello").text
    assert "Prefers tables" in model.last_message() and "cents" not in model.last_message()
    assert "No reminders" in kernel.run("%agent /remind").text
