import pytest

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
