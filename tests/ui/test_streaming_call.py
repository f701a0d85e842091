import json

from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.ui.streaming_call import StreamingCall


def arrived(text, name="create_file"):
    call = StreamingCall()
    for start in range(0, len(text), 7):
        call.add(name, text[start : start + 7])
    return call


@given(st.text('ab \n\t"\\:é{}', max_size=60), st.data())
def test_what_has_arrived_reads_as_the_text_itself(content, data):
    opening = '{"path": "report.md", "content": "'
    rest = json.dumps(content)[1:] + "}"
    part = arrived(opening + rest[: data.draw(st.integers(0, len(rest)))])
    assert content.startswith(part.text)
    assert part.subject == "report.md"


def test_a_long_argument_shows_its_end():
    source = 'print("Café\\n")\n' * 500 + "done = 1"
    call = arrived(json.dumps({"source": source}), "run_script")
    assert (call.subject, call.text[-100:]) == ("a script", source[-100:])
