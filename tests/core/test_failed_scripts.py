from jupyter_agent.core.messages import AssistantMessage, Call, Request, ToolMessage, UserMessage
from jupyter_agent.core.styles import worded

ERROR = (
    'Traceback (most recent call last):\n  File "<script>", line 1\n    1/0\nZeroDivisionError: no'
)


def told(*steps):
    messages = [UserMessage("Go.")]
    for source, result in steps:
        messages.append(AssistantMessage("", (Call("c", "run_script", {"source": source}),)))
        messages.append(ToolMessage("c", "run_script", result, is_error=result != "fine"))
    request = worded(Request("", tuple(messages)), "code")
    return [message.text for message in request.messages[request.examples :]]


def test_a_failed_script_is_shown_once_with_a_request_to_correct_it():
    assert told(("1/0", ERROR))[1:] == [
        "```python\n1/0\n```",
        f"Output:\n{ERROR}\nWrite corrected code.",
    ]


def test_a_script_that_fails_again_unchanged_leaves_only_its_error():
    (only,) = told(*[("1/0", ERROR)] * 2)
    assert (only[:3], "ZeroDivisionError: no" in only, "1/0" in only) == ("Go.", True, False)
    assert told(*[("1/0", ERROR)] * 3) == [only]


def test_other_steps_and_denials_are_told_as_they_were():
    assert len(told(("1/0", ERROR), ("x", "fine"), ("1/0", ERROR), ("2/0", ERROR))) == 9
    assert (
        told(*[("rm()", "The user denied it.")] * 2)[2::2] == ["Output:\nThe user denied it."] * 2
    )
