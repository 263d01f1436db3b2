import re
from xml.etree import ElementTree

from tests.support.screenshot import svg_of
from tests.support.terminal import Terminal


def test_a_screenshot_holds_the_screens_text_and_names_no_other_host(box):
    with Terminal(["printf", r"gone\r\033[33m<red>&\033[0m [b]\nleft out\n"], env=box.env) as terminal:
        terminal.exit_code()
    svg = svg_of(terminal.screen, rows=[0])
    texts = ["".join(text.itertext()).split() for text in ElementTree.fromstring(svg).findall(".//{*}text")]
    assert [word for text in texts for word in text] == ["<red>&", "[b]"]
    assert re.findall(r"\w+://[^\"]*", svg) == ["http://www.w3.org/2000/svg"]
