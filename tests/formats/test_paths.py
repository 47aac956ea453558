import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.patterns import PatternError, matcher, problems
from baton.rules.paths import violations


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("src", "src/a/b.py", "src2/a.py"),
        ("src/", "src/.env", "lib/src/a.py"),
        ("./src/**", "src/.hidden/a", "srcs/a"),
        ("/README.md", "README.md", "docs/README.md"),
        ("*.md", ".notes.md", "docs/a.md"),
        ("**/*.md", "a.md", "a.mdx"),
        ("src/*", "src/a", "src/a/b"),
        ("packages/*/", "packages/a/b/c", "packages/a"),
        ("packages/*/src", "packages/a/src/b", "packages/a/lib/b"),
        ("{api,web}", "web/a", "cli/a"),
        ("src/**/*.{ts,tsx}", "src/a/b.tsx", "src/a/b.js"),
        ("{src/*,docs}", "docs/a/b", "src/a/b"),
        ("src/!(gen)/**", "src/app/a", "src/gen/a"),
        ("src/@(a|b).py", "src/a.py", "src/c.py"),
        ("!(*.test).ts", "a.b.ts", "a.test.ts"),
        ("!(test_)*.py", "a.py", "test_a.py"),
        ("+(ab|c)?(d)*(e).py", "abcabee.py", "abcdd.py"),
        ("src/+([a-z]*).py", f"src/{'a' * 250}.py", f"src/{'a' * 250}.js"),
        ("*a" * 100 + "*.py", "a" * 200 + ".py", "a" * 99 + "b" * 100 + ".py"),
        ("**/a/" * 50 + "b", "a/" * 200 + "b", "a/" * 200 + "c"),
        ("shard-{0000..1023}.json", "shard-1023.json", "shard-1024.json"),
        ("[![:digit:]]?\\*", "ab*", "1b*"),
        ("v[0-9].txt", "v1.txt", "vx.txt"),
        ("app/[slug]/**", "app/[slug]/page.tsx", "app/s/page.tsx"),
        ("app/(shop)/[[...rest]]/*.tsx", "app/(shop)/[[...rest]]/a.tsx", "app/shop/r/a.tsx"),
        ("pages/[id].tsx", "pages/[id].tsx", "pages/x.tsx"),
        ("app/[user-id]/**", "app/[user-id]/a", "app/u/a"),
        ("文档/**", "文档/a b\n.md", "docs/a.md"),
    ],
)
def test_a_pattern_means_the_same_when_allowed_and_when_forbidden(pattern, inside, outside):
    files = [inside, outside]
    assert violations(files, [pattern], []) == [f"{outside} is outside the allowed paths."]
    assert violations(files, [], [pattern]) == [f"{inside} is forbidden by the pattern {pattern}."]


@pytest.mark.parametrize("allowed", [[], ["."], ["./"], ["/"], ["**"]])
def test_no_pattern_or_the_root_allows_everything(allowed):
    assert violations([".github/ci.yml", "a"], allowed, []) == []


def test_forbidden_wins_and_a_file_is_named_once():
    assert len(violations(["src/key", "src/key", "src/a"], ["src"], ["src/key", "**/key"])) == 1


def test_lock_files_are_allowed_unless_forbidden():
    files = ["uv.lock", "web/package-lock.json"]
    assert violations(files, ["src"], []) == []
    assert len(violations(files, ["src"], ["web"])) == 1


def test_a_pattern_that_cannot_be_checked_fails_the_gate():
    [sentence] = violations(["a"], [], ["{a,b}" * 20])
    assert "too many alternatives" in sentence


def test_a_matcher_takes_any_of_its_patterns_and_none_matches_nothing():
    matches = matcher(["docs", "**/*.py"])
    assert [matches(path) for path in ("docs/a.md", "a/b.py", "a.md")] == [True, True, False]
    assert not matcher([])("a")


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("{" * 3000 + "a,b" + "}" * 3000, "the limit is 2,000"),
        ("{" * 300 + "a,b" + "}" * 300, "braces nested"),
        ("@(" * 300 + "a" + ")" * 300, "groups nested"),
        ("+(a|@(*(b)))", "inside another"),
        ("{1..9999999999}", "too many alternatives"),
    ],
    ids=lambda value: value[:20],
)
def test_validation_and_the_matcher_refuse_the_same_patterns(pattern, reason):
    [(index, problem)] = problems(["src", pattern])
    assert (index, reason in problem) == (1, True)
    with pytest.raises(PatternError, match=reason):
        matcher(["src", pattern])


def test_a_list_is_bounded_as_a_whole():
    [(_, problem)] = problems([f"{n}/{{1..5000}}" for n in range(100)])
    assert "too long to check" in problem


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"ab/[]!-\\(){},*+@|1", "..", "**"]), max_size=12).map("".join))
def test_any_pattern_is_refused_or_names_itself(pattern):
    path = f"x{pattern}x"
    assert list(problems([path])) or matcher([path])(path)
