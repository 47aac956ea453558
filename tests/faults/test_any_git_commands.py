"""After any sequence of git commands, what lands is the difference between two trees."""

import random

import pytest

from tests.harness import task

COMMANDS = [
    "echo {n} > f{i}",
    "echo {n} >> f{i}",
    "mkdir -p d{i}; echo {n} > d{i}/file",
    "rm -rf f{i} d{j}",
    "git mv f{i} g{j}",
    "git rm -f f{i}",
    "git rm --cached f{i}",
    "git add -A",
    "git commit -am {n}",
    "git add -A; git commit -m {n}",
    "git commit -a --amend -m {n}",
    "git reset --soft main",
    "git reset --soft HEAD~1",
    "git reset HEAD~2",
    "git reset --hard HEAD~1",
    "git checkout HEAD~1",
    "git checkout main -- f{i}",
    "git checkout -b side{i}",
    "git checkout orch/job/$T",
    "git checkout --orphan new{n}",
    "git merge -X theirs side{i}",
    "git merge -s ours {before}",
    "git merge -s ours $(git --git-dir={repo}/.git rev-parse baton/job)",
    "git rebase -X theirs --onto main HEAD~1",
    "git revert -n -X theirs HEAD",
    "git cherry-pick -X theirs {before}",
    "git stash -u",
    "git stash; git stash pop",
    "git clean -fd",
    "git gc --prune=now",
    "rm -rf .git; git init",
]


def listed(scratch, name):
    return dict(map(str.split, (scratch.notes / name).read_text().splitlines()))


def committed(scratch, commit):
    rows = map(str.split, scratch.git("ls-tree", "-r", commit).splitlines())
    return {path: blob for _, _, blob, path in rows}


def difference(old, new):
    return {path: new.get(path) for path in old | new if old.get(path) != new.get(path)}


@pytest.mark.parametrize("seed", range(2))
def test_what_lands_is_the_tree_that_the_agent_left(scratch, seed):
    rng, tasks, cases = random.Random(seed), [], []
    for i in range(4):
        scratch.commit({f"f{i}": "base\n"})
    for number in range(12):
        before = [f"t{number - 1}"] if number else []
        tasks.append(task(f"t{number}", dependsOn=before))
        words = {"repo": scratch.repo, "before": f"orch/job/t{number - 1}"}
        script = [
            command.format(n=rng.random(), i=rng.randrange(4), j=rng.randrange(4), **words)
            for command in rng.choices(COMMANDS, k=rng.randrange(2, 9))
        ]
        if number % 2:
            # The tip moves during this turn, so its work has to be merged.
            tasks.append(task(f"other{number}", dependsOn=before))
            landed = f"git --git-dir={scratch.repo}/.git cat-file -e baton/job:other{number}.txt"
            script.insert(0, f"until {landed}; do sleep 0.05; done")
        cases.append(f"t{number}.1) note given; ({'; '.join(script)}) >&2; echo > $T; note left ;;")
    scratch.agent(f"""note() {{
        for f in $(find . -name .git -prune -o -type f -print | cut -c3-); do
          echo $f $(git hash-object $f)
        done > $NOTES/$1.$T
      }}
      case $T.$N in {" ".join(cases)} other*) echo > $T.txt ;; esac; ok""")
    scratch.plan(*tasks)
    scratch.run()

    shape = "--format=%(trailers:key=Baton-Task,valueonly,separator=) %H %P"
    log = [row.split() for row in scratch.git("log", shape, "main..baton/job").splitlines()]
    assert sorted(row[0] for row in log) == sorted(each["name"] for each in tasks)
    for name, commit, parent in log:
        if name.startswith("t"):
            given, left = listed(scratch, f"given.{name}"), listed(scratch, f"left.{name}")
            wanted = committed(scratch, parent) | difference(given, left)
            assert not difference(wanted, committed(scratch, commit)), cases[int(name[1:])]
