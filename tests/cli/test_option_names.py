"""The library names options plainly, and only the commands turn them into flags."""

import re

from support.programs import SOURCE_DIR, Geowake


def test_no_text_of_the_library_names_a_flag():
    pieces = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])+'|("(?:\\.|[^"\\])*")""", re.S)
    texts = [
        (path.name, text)
        for path in SOURCE_DIR.glob("src/**/*.[ch]")
        for text in pieces.findall(path.read_text())
    ]
    assert ("error.h", '"out of memory"') in texts
    assert [found for found in texts if re.search(r"(?<![\w-])--[a-z]", found[1])] == []


def test_a_command_spells_its_own_options_as_flags(tmp_path):
    rows = "id,`odd,`b`\n1,2,3\n"
    refusal = Geowake(tmp_path)("ingest", "t", "-", stdin=rows, status=1).stderr
    assert "give --lon COLUMN and --lat COLUMN, --geometry COLUMN, or --geometry none" in refusal
    assert "id, `odd, `b`" in refusal
