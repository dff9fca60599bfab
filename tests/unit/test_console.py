from hypothesis import given
from hypothesis import strategies as st

from kinedge.console import escape_control_characters, print_rows


def test_table_aligns_by_display_width_and_keeps_text_literal(capsys):
    rows = [
        {"label": "挥手", "count": 3, "score": 0.5, "known": True},
        {"label": "[red]:smile:\x1b", "count": 120, "score": 1.0, "known": False},
    ]
    print_rows(rows, as_json=False)
    assert capsys.readouterr().out.splitlines() == [
        "label             count  score  known",
        "挥手                  3   0.50  yes",
        "[red]:smile:\\x1b    120   1.00  no",
    ]


def test_table_neither_wraps_nor_truncates_a_long_cell(capsys):
    print_rows([{"file": "word " * 200 + "end", "count": 1}], as_json=False)
    assert capsys.readouterr().out.splitlines()[1] == "word " * 200 + "end      1"


@given(st.text())
def test_escaped_text_is_printable(text):
    assert escape_control_characters(text).isprintable()
