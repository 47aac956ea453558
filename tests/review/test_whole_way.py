"""One run, from the approval of its plan to its archive."""

from pathlib import Path

AGENTS = """
case $T.$N in
  root.1) set_plan acceptanceCriteria '["Reports export"]'
          add_tasks '[{"name": "export"}, {"name": "banner"},
                      {"name": "docs", "dependsOn": ["export"]}]' ;;
  root.2) ok '## Notes\\nRISK: I dropped the migration' ;;
  revise-1.1) echo 'export, with a header' > export.txt; ok '## Commit message\\nAdd a header' ;;
  *) work ;;
esac"""


def test_approve_run_review_revise_mend_revert_merge_archive(scratch):
    scratch.configure(check="! grep -q typo *.txt README.md")
    scratch.agent(AGENTS)
    scratch.kickoff("job: Export reports", "--approve", code=1)
    assert scratch.turns() == ["root.1"]
    scratch.baton("answer", "job", "q1", "approve")
    assert "RISK: I dropped the migration" in scratch.run().stdout
    review = scratch.baton("review", "job").stdout
    assert "Reports export" in review
    assert "git merge baton/job" in review

    scratch.baton("revise", "job", "Add a header", "--at", "export.txt:1", "--wait")
    answer = scratch.git("rev-parse", "--short", "baton/job")

    folder = Path(scratch.baton("open", "job").stdout.strip())
    (folder / "docs.txt").write_text("a typo\n")
    scratch.baton("recheck", "job", code=1)
    (folder / "docs.txt").write_text("mended\n")
    scratch.baton("recheck", "job")
    (folder / "unfinished.txt").write_text("For later\n")

    assert "No task depends on banner" in scratch.baton("revert", "job", "banner").stdout
    scratch.run()
    review = scratch.baton("review", "job", "--markdown").stdout
    for told in (answer, "by hand", "everted"):
        assert told in review
    assert "verruled" not in review
    assert sorted(scratch.turns()) == [
        "banner.1",
        "docs.1",
        "export.1",
        "revise-1.1",
        "root.1",
        "root.2",
    ]

    scratch.git("merge", "-q", "baton/job")
    assert "git merge" not in scratch.baton("status", "job").stdout
    (archived,) = scratch.json("archive", "--merged")
    assert scratch.git("branch", "--format=%(refname:short)") == "main"
    assert scratch.files("main") == {"README.md", "export.txt", "docs.txt"}
    assert [scratch.show(name, "main") for name in ("export.txt", "docs.txt")] == [
        "export, with a header",
        "mended",
    ]
    assert [ref for ref in archived["kept"] if "unfinished.txt" in scratch.files(ref)]
    assert not folder.exists()
