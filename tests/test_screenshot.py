import re
import sys
from xml.etree import ElementTree

from tests.support.tools import PROJECT


def test_a_screenshot_holds_the_screens_text_and_names_no_other_host(box):
    path = box.root / "screen.svg"
    command = ("printf", r"gone\r\033[33m<red>&\033[0m [b]\n")
    box.run(sys.executable, "-m", "tests.support.screenshot", path, "--title=T", "--", *command, cwd=PROJECT)
    texts = ["".join(text.itertext()).split() for text in ElementTree.parse(path).findall(".//{*}text")]
    assert [word for text in texts for word in text] == ["T", "<red>&", "[b]"]
    assert re.findall(r"\w+://[^\"]*", path.read_text()) == ["http://www.w3.org/2000/svg"]
