"""A tiny project whose check is a shell script. Each test is a file, and exit code 77 skips it."""

RUNNER = """status=0
echo '<testsuite>' > report.xml
for test in tests/test_*.sh; do
  [ -e "$test" ] || continue
  sh "$test"
  case $? in 0) body= ;; 77) body='<skipped/>' ;; *) body='<failure/>' status=1 ;; esac
  echo "<testcase name='$(basename "$test" .sh)'>$body</testcase>" >> report.xml
done
echo '</testsuite>' >> report.xml
exit $status
"""


def project(scratch, *, report=True, broken="", **settings):
    """The code is the files `one` and `two`, and each has a test that it says "good"."""
    files = {"check.sh": RUNNER, ".gitignore": "report.xml\n"}
    for name in ("one", "two"):
        files[name] = "bad\n" if name == broken else "good\n"
        files[f"tests/test_{name}.sh"] = f"grep -q good {name}\n"
    scratch.commit(files)
    scratch.configure(check="sh check.sh", test_report="report.xml" if report else None, **settings)


def evidence(scratch, name="a"):
    found = scratch.json("evidence", "job", name)["evidence"]
    return [f"{each['gate']}: {each['result']}" for each in found]
