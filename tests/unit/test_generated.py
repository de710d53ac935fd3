import pytest

from tools.generate import ROOT, generated_files


@pytest.mark.parametrize(("path", "content"), generated_files().items(), ids=generated_files())
def test_generated_file_is_current(path, content):
    assert (ROOT / path).read_text(encoding="utf-8") == content, "run `make generate`"
