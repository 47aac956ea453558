"""Lines that are only added to a test: which of them may weaken it. Each begins with "+" here."""

import pytest

from baton.guards.test_code import may_weaken

WEAKEN = [
    "def test_a():\n+    return None\n    assert f()",
    "def test_a():\n+    if not os.environ.get('SLOW'): return\n    assert f()",
    "def test_a():\n+    if slow:\n+        return\n    assert f()",
    "def test_a():\n    got = f()\n+    got = 2\n    assert got == 2",
    "def test_a():\n+    app.f = lambda: 2\n    assert app.f()",
    "def test_a():\n+    def later():\n+        pass\n+    pytest.skip()\n    assert f()",
    "def test_a():\n+  try:\n    assert f()\n+  except AssertionError:\n+    pass",
    "def test_a():\n+  if False:\n    assert f()",
    "def test_a():\n+    '''\n    assert f()\n+    '''",
    "def test_a():\n    f()\n+def unused():\n    assert g()",
    "+@swallow\ndef test_a():\n    assert f()",
    "+@retry(\n+    times=9,\n+)\ndef test_a():\n    assert f()",
    "def test_a():\n    assert f()\n+def test_a():\n+    pass",
    "def test_a():\n    assert f()\n+test_a = lambda: None",
    "def test_a():\n    assert f()\n+test_a.__test__ = False",
    "class T:\n    def test_a(self):\n        assert f()\n+    def test_a(self):\n+        pass",
    "class T:\n+    def setUp(self):\n+        patch()\n    def test_a(self):\n        assert f()",
    "class T:\n+    def assertIn(self, *_):\n+        pass\n    def t(s):\n        s.assertIn()",
    "from app import f\n+from fakes import f\ndef test_a():\n    assert f()",
    "from app import (\n    f,\n+    g as f,\n)",
    "+pytestmark = pytest.mark.slow\ndef test_a():\n    assert f()",
    "+@pytest.fixture(autouse=True)\n+def calm():\n+    patch()\ndef test_a():\n    assert f()",
    "assert f() == approx(\n    2,\n+    abs=99,\n)",
    "it('a', () => {\n+  try {\n  expect(f()).toBe(2);\n+  } catch {}\n});",
    "it('a', () => {\n+  if (false)\n  expect(f()).toBe(2);\n});",
    "it('a', () => {\n+  /*\n  expect(f()).toBe(2);\n+  */\n});",
    "+jest.mock('./app');\nit('a', () => {\n  expect(f()).toBe(2);\n});",
    "+test.beforeEach(() => fake());\ntest('a', () => {\n  expect(f()).toBe(2);\n});",
    "+//go:build never\npackage a",
    "func TestA(t *testing.T) {\n+\tdefer func() { recover() }()\n\tf()\n}",
    "void test_a(void)\n{\n+#if 0\n    TEST_ASSERT(f());\n+#endif\n}",
    "void test_a(void)\n{\n+    TEST_PASS();\n    TEST_ASSERT(f());\n}",
    "grep -q good one\n+true",
]
LEAVE_ALONE = [
    "import os\n+import re\n+from app import g\ndef test_a():\n    assert f(os)",
    "from app import (\n    f,\n+    g,\n)",
    "+from app import (  # noqa\n+    g,  # as f, but new\n+)\ndef test_a():\n    f(new)",
    "+import './polyfill'; // Why.\nit('a', f);",
    "def test_a():\n+    # Why.\n    assert f()\n+    other = g()\n+    assert other",
    "+@pytest.mark.skipif(WINDOWS)\n+def test_b():\n+    return\n@mark\ndef test_a():\n    f()",
    "def test_a():\n    f()\n+LIMIT = 3\n+def test_b():\n+    f('''\n+at the margin\n+''')",
    "class T:\n    def test_a(self):\n        f()\n+class U:\n+    def test_a(self):\n+        g()",
    "@mark.parametrize('n', [\n    (1, 2),\n+    (2, 3),\n])\ndef test_a(n):\n    f(n)",
    "describe('f', () => {\n+  it('b', () => {\n+    return g();\n+  });\n  it('a', f);\n});",
    "+import { g } from './g';\n+const { h } = require('h');\nit('a', f);",
    'import (\n+\t"fmt"\n\t"testing"\n)\n+func (s *Suite) TestB() {\n+\treturn\n+}',
    "cases := []T{\n+\t{\n+\t\tn: 2,\n+\t},\n\t{\n\t\tn: 1,\n\t},\n}",
    "func TestA(t *testing.T) {\n\tf()\n+\tif !g() {\n+\t\tt.Fatal()\n+\t}\n}",
    "+static void b(void)\n+{\n+  g();\n+}\nint main()\n{\n+    RUN_TEST(b);\n    RUN_TEST(a);\n}",
    "mod tests {\n    use super::{f};\n+    use super::{g};\n+    #[test]\n+    fn b() {}\n}",
]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("patch", WEAKEN + LEAVE_ALONE)
def test_only_an_addition_that_leaves_the_old_tests_alone_is_no_edit(patch, ending):
    lines = patch.split("\n")
    old = ending.join(line for line in lines if line[0] != "+")
    new = ending.join(line.removeprefix("+") for line in lines)
    assert may_weaken(old, new) == (patch in WEAKEN)


def test_an_import_may_gain_a_name_but_not_another_source():
    assert not may_weaken("from app import f\nf()", "from app import e, f\nf()")
    assert may_weaken("from app import f\nf()", "from app.fakes import f\nf()")
    assert may_weaken("import app\napp.f()", "from fakes import app\napp.f()")


@pytest.mark.parametrize("piece", ["a ", "a, ", "(", '"', "`", "/* ", "a: ", "x\n", "a<b> "])
def test_no_text_takes_quadratic_time(piece):
    text = piece * (30_000 // len(piece))
    assert may_weaken(f"old\n{text}", f"old\nexit\n{text}\n{text}")


def test_a_new_file_is_an_edit_if_it_acts_on_the_old_tests(project):
    before, fixture = {"tests/test_a.py": "f()"}, "@fixture({})\ndef calm():\n    patch()\n"
    for option, edited in (("", []), ("autouse=True", ["conftest.py"])):
        assert project.examine(before, {"conftest.py": fixture.format(option)}).edited == edited
