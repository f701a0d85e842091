import json

from tests.support.model_server import Reply, call


def test_moderation_shows_on_the_card_and_can_only_bring_one_back(start_kernel, model, workspace):
    kernel = start_kernel(moderation_model="compatible:moderator")
    model.will(call("bash", command="ls"), call("bash", command="touch a"), "SAFE: harmless")
    model.will(call("bash", command="touch b"), "**Safe**", "Done.")
    run = kernel.run("%agent make two files", click=["Allow always"])
    assert "no objection. harmless" in run.cards[0]
    assert model.requests[2]["model"] == "moderator"
    assert json.loads(model.last_message(2)) == {"request": "make two files", "command": "touch a"}

    for verdict, shown in [
        ("UNSAFE: not asked for", "objects. not asked for"),
        ("Safe to say that I would not run this.", "neither safe nor unsafe"),
        (Reply("No such model.", status=400), "model failed"),
    ]:
        model.will(call("bash", command="touch c"), verdict, "Left it.")
        assert shown in kernel.run("%agent another", click=["Deny"]).cards[0]
    assert sorted(path.name for path in workspace.iterdir()) == ["a", "b"]
