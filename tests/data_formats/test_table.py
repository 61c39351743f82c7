from svmstruct_py.data_formats.io.table import table_lines


def test_wide_combining_and_control_characters_line_up():
    rows = [["名詞", "1"], ["e\u0301", "22"], ["\x1b{}", "3"], ["", ""]]
    assert table_lines(rows, "<>") == ["名詞     1", "e\u0301       22", "\\x1b{}   3", ""]
