from tests.support.model_server import script


def test_a_grant_is_shown_until_it_is_ended(kernel, model):
    def change(*click):
        model.will(script("limit += 1"), "Done.")
        return kernel.run(f"%agent raise it {len(model.requests)}", click=click)

    kernel.run("limit = 0")
    assert "no lasting permission" in kernel.run("%agent /grants").text
    for ending in (
        "%agent /grants revoke",
        "%agent /set approve ask",
        "%config JupyterAgent.approve = 'strict'",
        "%agent /set approve strict",
    ):
        assert "Allow always is on" in change("Allow always").text
        assert "until /clear or a kernel restart" in kernel.run("%agent /grants").text
        assert not change().cards
        kernel.run(ending)
        assert " is on" not in change("Deny").text
    assert kernel.value("limit") == 8
    assert "/grants revoke" in kernel.run("%agent /grants off").error
