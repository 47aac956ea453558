"""Languages whose own tools have one way to run the tests."""

import re
import shutil

from baton.onboarding.suites.suite import Clues, Suite, output_folder

_JVM_TESTS = r"(.*/)?src/test/.*\.(java|kt|groovy|scala)"


def go(clues: Clues) -> Suite | None:
    if "go.mod" not in clues.files:
        return None
    runner = r"go test|(go tool )?gotestsum"
    # Go would otherwise answer from its cache, which hides a flaky test.
    arguments = "-count=1 ./..."
    has_tests = bool(clues.files.matching(r".*_test\.go"))
    suite = Suite(["go mod download"], [f"go test {arguments}"], runner, has_tests)
    suite.setup_inputs = ["**/go.{mod,sum,work}"]
    suite.implied = r"\.|test|-(count|timeout).*|[\dms]+"
    is_tool = re.search(r"(?m)^(tool |\t)gotest\.tools/gotestsum$", clues.files.text("go.mod"))
    if is_tool or shutil.which("gotestsum"):
        program = "go tool gotestsum" if is_tool else "gotestsum"
        folder, make_folder = output_folder(clues.files, "test-results")
        suite.check = [*make_folder, f"{program} --junitfile {folder}/go.xml -- {arguments}"]
        suite.reports = [f"{folder}/go.xml"]
    else:
        suite.notes = ["For a result for each test, install gotestsum and run `baton init` again."]
    return suite


def cargo(clues: Clues) -> Suite | None:
    files = clues.files
    if "Cargo.toml" not in files:
        return None
    runner = r"cargo (\+\S+ )?(test|nextest run|build|check)\b"
    locked = " --locked" * ("Cargo.lock" in files)
    scope = locked + " --workspace" * ("workspace" in files.table("Cargo.toml"))
    scope += " --all-features" * bool(clues.ci_runs(r"cargo (test|nextest).* --all-features"))
    suite = Suite([f"cargo fetch{locked}"], [f"cargo test --no-fail-fast{scope}"], runner)
    suite.setup_inputs = ["**/Cargo.{toml,lock}"]
    suite.implied = "build|check|test|nextest|run|--(all|tests|lib|doc|locked|workspace)"
    nextest = ".config/nextest.toml"
    for profile in files.table(nextest, "profile") if shutil.which("cargo-nextest") else ():
        if path := files.data(nextest, "profile", profile, "junit", "path"):
            suite.check = [f"cargo nextest run --profile {profile} --no-fail-fast{scope}"]
            # nextest does not run the examples in documentation.
            suite.check += [f"cargo test --doc{scope}"] * ("src/lib.rs" in files)
            suite.reports = [f"target/nextest/{profile}/{path}"]
            return suite
    suite.notes = [
        f"For a result for each test, install cargo-nextest, give a profile in {nextest} a JUnit "
        "path, and run `baton init` again."
    ]
    return suite


def gradle(clues: Clues) -> Suite | None:
    if not clues.files.matching(r"gradlew|(build|settings)\.gradle(\.kts)?"):
        return None
    program = "./gradlew" if "gradlew" in clues.files else "gradle"
    has_tests = bool(clues.files.matching(_JVM_TESTS))
    return Suite(
        [],
        # A daemon would outlive its sandbox, and serve checks in other checkouts.
        [f"{program} test --continue --no-daemon"],
        r"(\./)?gradlew?\b",
        has_tests,
        ["**/build/test-results/*/TEST-*.xml"] * has_tests,
        implied="clean|assemble|--(stacktrace|info|scan)",
    )


def maven(clues: Clues) -> Suite | None:
    if "pom.xml" not in clues.files:
        return None
    program = "./mvnw" if "mvnw" in clues.files else "mvn"
    runner = r"(\./)?mvnw?\b"
    goal = "verify" if clues.ci_runs(rf"{runner}(?!.*skip).* (verify|install)\b") else "test"
    has_tests = bool(clues.files.matching(_JVM_TESTS))
    return Suite(
        [],
        [f"{program} -B --fail-at-end {goal}"],
        runner,
        has_tests,
        ["**/target/*-reports/TEST-*.xml"] * has_tests,
        implied=r"clean|compile|test|install|-D.*|[\w.]+=.*|-[VUe]|-ntp|--(batch|no-transfer).*",
    )


def ruby(clues: Clues) -> Suite | None:
    if "Gemfile" not in clues.files:
        return None
    rspec = bool(clues.files.matching(r"spec/.*_spec\.rb"))
    return Suite(
        ["bundle config set --local path vendor/bundle", "bundle install"],
        ["bundle exec rspec" if rspec else "bundle exec rake"],
        r"(rake|rspec)\b",
        rspec or "Rakefile" in clues.files,
        implied="rake|spec|test",
        setup_inputs=["{Gemfile,Gemfile.lock,*.gemspec}"],
    )
