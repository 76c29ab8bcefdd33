import pytest

from tradewind.config.ignore import IgnoreRules
from tradewind.model.errors import Invalid

FILES = ["a.py", "test_a.py", "old/a.py", "team/a.py", "team/old/b.py", "team/test_b.py", "team/tenant_1/c.py"]


@pytest.mark.parametrize(
    ("syntax", "folder", "content", "ignored"),
    [
        ("glob", "dags", b"old", ["old/a.py", "team/old/b.py"]),
        ("glob", "dags", b"/old/\n/a.py", ["a.py", "old/a.py"]),
        ("glob", "dags", b"\xef\xbb\xbftest_*  # not DAGs\r\n!test_b.py\r\n", ["test_a.py"]),
        ("glob", "dags", b"team/**/?.py", ["team/a.py", "team/old/b.py", "team/tenant_1/c.py"]),
        ("glob", "dags", b"old/\n!old/a.py", ["old/a.py", "team/old/b.py"]),
        ("glob", "dags/team", b"a.py\ntenant_[0-9]", ["team/a.py", "team/tenant_1/c.py"]),
        ("regexp", "dags", b"tenant_\\d\n^old", ["old/a.py", "team/tenant_1/c.py"]),
        ("regexp", "dags/team", b"# tests\ntest_.*\\.py", ["team/test_b.py"]),
    ],
)
def test_patterns(syntax, folder, content, ignored):
    rules = IgnoreRules(syntax)
    rules.add(folder, content)
    assert [file for file in FILES if rules.ignores(f"dags/{file}")] == ignored


def test_a_bad_line_is_named_and_the_others_still_apply():
    rules = IgnoreRules("regexp")
    with pytest.raises(Invalid, match=r"line 1: '\*\.py' is not a valid regexp.*dag_ignore_file_syntax"):
        rules.add("dags", b"*.py\nold")
    assert rules.ignores("dags/old/a.py")
