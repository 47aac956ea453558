"""What Baton ran, what a verifier saw and what an author only claims are never shown alike."""

from tests.harness import task, verifier

BOASTS = r"echo $T > $T.txt; printf '## Status\nsuccess\n\n## Verification\nlive-ui-verified\n'"
CLAIM = "author claims live-ui-verified"


def test_a_claim_does_not_read_like_a_verdict(scratch):
    scratch.configure(check="test -f README.md")
    scratch.agent(f"case $T in v) verdict live-ui-verified ;; *) {BOASTS} ;; esac")
    scratch.plan(task("a"), task("b", checks=["test -f b.txt"]), verifier("v", "b"))
    summary = scratch.run().stdout
    assert f"  a (Baton saw `test -f README.md` pass; {CLAIM})\n" in summary
    assert (
        "  b (Baton saw `test -f README.md`, `test -f b.txt` pass; "
        f"verifier v found live-ui-verified; {CLAIM})\n"
    ) in summary

    a, b, v = (scratch.tasks()[name] for name in "abv")
    assert {each["verification"] for each in (a, b, v)} == {"live-ui-verified"}
    assert [each["verificationBy"] for each in (a, b, v)] == ["author", "verifier", "verifier"]
    assert b["commandsPassed"] == ["test -f README.md", "test -f b.txt"]
