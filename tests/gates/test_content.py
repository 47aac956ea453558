"""No secret and no huge file lands, unless the operator has seen the finding and accepts it."""

import pytest

from tests.harness import need, task

VALUE = "k3Jq9vXw27LmZp04"
# In two parts, so that no scanner takes this file for a leak.
KEY = "ghp" + "_Zx81kQm4Tn7Vb2Lw9Rc5Hy3Fd6Js0PaGe8Uo"
HUGE = "dd if=/dev/zero of=model.bin bs=1M seek=112 count=0 2> /dev/null"


@pytest.fixture
def project(scratch):
    scratch.commit({".gitignore": ".env\n"})
    scratch.write(
        {".env": f"DEBUG=true\nHOST=localhost\nDB_PASSWORD={VALUE}\nPAY={VALUE.upper()}\n"}
    )
    scratch.configure(copy=[".env"])
    scratch.env["SERVICE_TOKEN"] = VALUE[::-1]
    scratch.plan(task("a"))
    return scratch


@pytest.mark.parametrize(
    ("leak", "finding"),
    [
        ("cp .env leak", "leak holds DB_PASSWORD from .env"),
        ("grep PAY .env > leak", "leak holds PAY from .env"),
        ("mv .env leak; git add -A; git commit -qm Mine", "leak is a copy of .env"),
        ("printf '\\0%s' $SERVICE_TOKEN > leak", "leak holds SERVICE_TOKEN"),
        (f"echo 'token = \"{KEY}\"' > leak", "leak holds a GitHub token"),
        (f"{HUGE}; mv model.bin leak", "leak is over 50 MB"),
        (f"touch a.txt; ok '## Commit message\\nUse {KEY}'; exit", "the commit message holds"),
    ],
)
def test_it_is_sent_back_and_is_in_no_commit_of_the_result(project, leak, finding):
    project.agent(f"""[ $N = 1 ] && {{ {leak}; }}; [ $N = 2 ] && rm -f leak
      touch a.txt; ok '## Commit message\\nAdd a'""")
    project.run()
    assert finding in project.prompt("a.2")
    history = project.git("log", "-p", "--text", "baton/job")
    assert "leak" not in history
    for text in (history, project.prompt("a.2"), project.baton("evidence", "job", "a").stdout):
        assert not any(secret in text for secret in (VALUE, VALUE[::-1], KEY))


def test_harmless_values_and_what_the_base_has_already_raise_no_alarm(project):
    project.commit({"fixture": f"{KEY}\n", "compose.yml": f"password: {VALUE}\n"})
    project.agent("""printf 'DEBUG=true\\nHOST=localhost\\nDB_PASSWORD=\\n' > .env.example
      git mv fixture moved; echo more | tee -a moved >> compose.yml
      echo AKIAIOSFODNN7EXAMPLE > docs; ok""")
    project.run()
    assert project.turns() == ["a.1"]


def test_a_huge_file_lands_through_lfs(project):
    need("git-lfs")
    project.git("lfs", "install", "--local")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    project.agent(f"{HUGE.replace('112', '51')}; ok")
    project.run()
    assert project.show("model.bin").startswith("version https://git-lfs")


def test_only_the_operator_accepts_it_and_only_once_shown(scratch):
    scratch.agent(f"""case $T.$N in
      root.1) add_tasks '[{{"name": "a"}}]' ;;
      root.*) set_plan decisions '[{{"task": "a", "action": "accept"}}]'; ok ;;
      *) echo {KEY} > fixture; ok ;;
    esac""")
    scratch.kickoff(code=1)
    assert "fixture" not in scratch.files()
    scratch.agent("ok")
    scratch.baton("accept", "job", "a")
    scratch.run(code=None)
    assert scratch.show("fixture") == KEY


def test_accepting_a_task_for_another_reason_lets_no_secret_through(project):
    project.agent("cp .env leak; handoff partial")
    project.run(code=1)
    project.baton("accept", "job", "a")
    project.run(code=1)
    assert "leak" not in project.files()


@pytest.mark.parametrize("value", ["correct horse battery staple", f"abc,{VALUE}"])
def test_a_value_with_no_quotes_goes_on_to_the_end_of_its_line(project, value):
    project.write({".env": f"DEBUG=true\nDB_PASSWORD={value} # ours\n"})
    project.agent("case $N in 1) grep DB_ .env > leak ;; *) rm leak ;; esac; work")
    project.run()
    assert "leak holds DB_PASSWORD from .env" in project.prompt("a.2")


def test_no_number_or_size_of_copied_files_leaves_one_unprotected(scratch):
    scratch.commit({".gitignore": "local\n"})
    scratch.write({f"local/a/{number}": f"File number {number}" for number in range(1001)})
    scratch.write({"local/z/.env": f"DB_PASSWORD={VALUE}\n", "local/z/dump": "row\n" * 70_000})
    scratch.configure(copy=["local"])
    scratch.agent("""case $N in
      1) cp local/a/999 last; cp local/z/dump big; cut -d= -f2 local/z/.env > value ;;
      *) rm last big value ;;
    esac; work""")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.files() == {".gitignore", "README.md", "a.txt"}
    findings = ("last is a copy of local/a/999", "big is a copy of", "value holds DB_PASSWORD")
    assert all(each in scratch.prompt("a.2") for each in findings)


def test_a_secret_in_a_tests_name_or_in_a_log_is_kept_nowhere(project):
    project.commit({
        "check.sh": """. ./.env; echo $DB_PASSWORD; [ -e bad ] &&
          failure="<failure message='$(printf %590s | tr ' ' x)$DB_PASSWORD'/>"
          echo "<testsuite><testcase name='login[$DB_PASSWORD]'>$failure</testcase>
            <testcase name='$(printf %281s | tr ' ' x)$DB_PASSWORD, and a long tail'/>
            <testcase name='login[$PAY]'/></testsuite>" > r.xml"""
    })  # fmt: skip
    project.configure(copy=[".env"], check="sh check.sh", test_report="r.xml")
    project.agent("cat .env >&2; case $N in 1) touch bad ;; *) rm bad ;; esac; work")
    project.run()
    assert "login[[redacted]]" in project.prompt("a.2")
    kept = [*(project.repo / ".git/baton").rglob("*"), *project.workspace().rglob("*")]
    assert [f for f in kept if f.is_file() and VALUE[:9].encode() in f.read_bytes()] == []
