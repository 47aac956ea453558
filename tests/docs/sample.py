"""The project and the scripted agent behind docs/first-run.md."""

FILES = {
    ".gitignore": ".venv/\n__pycache__/\n",
    "requirements.txt": "pytest\n",
    "reports.py": "def total(rows):\n    return sum(amount for _, amount in rows)\n",
    "tests/test_reports.py": """from reports import total


def test_total():
    assert total([("tea", 3), ("cake", 4)]) == 7


def test_no_rows():
    assert total([]) == 0
""",
}

# The first try at CSV does not quote commas, and claims success all the same.
AGENT = r"""
done_with() { ok "## Commit message\n$1"; }
case $T.$N in
root.1)
  add_tasks '[{"name": "csv"}, {"name": "manual", "dependsOn": ["csv"]}]'; echo Planned. ;;
root.*) ok '## Notes\nThe CSV has no header row.' ;;
csv.1)
  cat > export.py <<'END'
def to_csv(rows):
    return "".join(f"{name},{amount}\n" for name, amount in rows)
END
  cat > tests/test_export.py <<'END'
from export import to_csv


def test_commas():
    assert to_csv([("tea, green", 3)]) == '"tea, green",3\n'
END
  done_with 'Export reports as CSV' ;;
csv.2)
  cat > export.py <<'END'
import csv
import io


def to_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
END
  done_with 'Export reports as CSV' ;;
manual.1)
  echo 'to_csv(rows) gives a report as CSV.' >> README.md; done_with 'Describe the export' ;;
revise-1.1)
  echo 'It has no header row.' >> README.md; done_with 'Say that there is no header row' ;;
esac
"""

# In place of `python3 -m venv`: an environment that has pytest already, so pip fetches nothing.
OFFLINE_VENV = """mkdir -p .venv/bin && cd .venv/bin
echo 'python() { "$PYTHON" "$@"; }' > activate
echo '#!/bin/sh' > pip && chmod +x pip"""
