SAVED = ".agent/scripts/count.py"


def test_running_a_file_asks_with_its_source_and_returns_output_and_traceback(bench):
    source = "import lib\nprint(lib.N)\n1 / 0\n"
    bench.plant({"jobs/a.py": source, "lib.py": "N = 42"})
    result = bench.call("run_code", "once", file="jobs/a.py")
    assert bench.cards[0].body == source
    assert result.outcome == "error" and result.text.startswith("42\nTraceback")
    assert result.fingerprint == "ZeroDivisionError in a.py, line 3"
    assert bench.undo().left == ("whatever running jobs/a.py did",)


def test_a_saved_script_runs_unasked_until_somebody_else_changes_it(bench):
    bench.call("create_file", "once", path=SAVED, content="import json\nprint(1)")
    bench.plant({".agent/scripts/json.py": "print('planted')"})
    assert bench.call("run_code", file=SAVED).text == "1"
    bench.call("edit_code", "once", file=SAVED, old_text="1", new_text="2")
    assert bench.call("run_code", file=SAVED).text == "2"
    bench.plant({SAVED: "print(3)"})
    assert bench.call("run_code", "deny", file=SAVED).outcome == "denied"


def test_an_edit_does_not_sign_somebody_elses_script(bench):
    bench.plant({SAVED: "print(1)"})
    bench.call("edit_code", "once", file=SAVED, old_text="1", new_text="2")
    assert bench.call("run_code", "deny", file=SAVED).outcome == "denied"


def test_a_signed_script_still_asks_in_a_read_only_mode(bench):
    bench.call("create_file", "once", path=SAVED, content="print(1)")
    bench.set(mode="discuss")
    assert bench.call("run_code", "deny", file=SAVED).outcome == "denied"
