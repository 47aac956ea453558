"""A shop with a busy tree, a board, a finished run and a failed one, for the screenshots."""

import json
import sys
from pathlib import Path

from tests.harness import eventually, task, verifier

HOLD = ["sleep", 3600]
NO_DATES = "The export has no order dates. Should I use the dates of the invoices?"
CART = """def total(items):
    amount = 0
    for item in items:
        amount += item.price * item.count
    return round(amount, 2)
"""
NEW_CART = """from money import Money


def total(items, currency):
    amount = Money.zero(currency)
    for item in items:
        amount += item.price.to(currency) * item.count
    return amount
"""
CHECK = """if grep -rq 'float(' --include=*.py .; then
  echo 'FAILED test_cart.py::test_no_rounding_error - assert 0.30000000000000004 == 0.30'
  echo '1 failed, 41 passed'; exit 1
fi
echo '42 passed'
"""
BOARD = """goal = "Keep the shop healthy"
[lines.flaky-tests]
goal = "No test fails twice in a week for no reason"
nodes.find = {owner = "triage", task = "Find the flakiest test.", next_on_done = "fix"}
nodes.fix = {owner = "code", task = "Fix its cause.", next_on_done = "soak"}
nodes.soak = {owner = "verify", task = "Run it 200 times.", next_on_done = "find"}
[lines.upgrades]
goal = "Every dependency is on its latest minor version"
end_node = "announce"
nodes.audit = {owner = "triage", task = "List what is behind.", next_on_done = "bump"}
nodes.bump = {owner = "code", task = "Upgrade it.", next_on_done = "smoke"}
nodes.smoke = {owner = "verify", task = "Buy something.", next_on_done = "announce"}
nodes.announce = {owner = "docs", task = "Write the release note.", after = ["flaky-tests/soak"]}
"""


def handoff(did, status="success"):
    return f"## Status\n{status}\n\n## What I did\n{did}\n\n## Verification\nunit-test-verified\n"


def returns(line, node):
    header = f"tag: autopilot\nline: {line}\nnode: {node}\ngoal_status: complete\nnext_role: none\n"
    return [["write", f"notes/{node}.md", "Done.\n"], ["sleep", 2], ["end", header, 0.21]]


def works(path, seconds, dollars, text="pass\n"):
    return [
        ["tool", "Read", "cart.py"],
        ["sleep", seconds],
        ["write", path, text],
        ["tool", "Bash", "sh check.sh"],
        ["end", handoff(f"- Wrote `{path}`, with tests.\n- The check **passes**."), dollars],
    ]


def planned(name, goal, *after):
    return task(name, scopedGoal=goal, dependsOn=list(after))


PLAN = {
    "summary": "Show prices, take payment and send invoices in the customer's own currency",
    "questions": [
        "Should a refund use the exchange rate of the purchase, or of the day it is paid?"
    ],
    "tasks": [
        planned("money-type", "Add an exact Money type."),
        planned("rates-feed", "Fetch and cache the daily exchange rates."),
        planned("locale-format", "Format amounts as each locale writes them."),
        planned("cart-totals", "Add up a cart in the customer's currency, exactly.", "money-type"),
        planned("price-lists", "Convert each price list.", "money-type", "rates-feed"),
        planned("currency-picker", "Let the customer choose a currency.", "locale-format"),
        planned("payments", "Charge in the cart's currency.", "cart-totals"),
        verifier("verify-prices", "price-lists", scopedGoal="Check converted prices."),
        planned("invoices", "Show both currencies on invoices.", "payments", "price-lists"),
        planned("manual", "Describe currencies in the manual.", "currency-picker"),
    ],
}
SCRIPT = {
    "root": [["sleep", 3], ["plan", PLAN], ["end", "Planned.", 0.84]],
    "money-type": works("money.py", 6, 0.62),
    "rates-feed": works("rates.py", 9, 1.07),
    "locale-format": works("locales.py", 4, 0.38),
    "cart-totals.1": works("cart.py", 4, 0.91, NEW_CART.replace("n amount", "n float(amount)")),
    "cart-totals": works("cart.py", 3, 0.33, NEW_CART),
    "price-lists": works("prices.py", 5, 1.24),
    "verify-prices": [["tool", "Bash", "pytest tests/test_prices.py -k rounding"], HOLD],
    "currency-picker": [["tool", "Edit", "web/CurrencyPicker.tsx"], HOLD],
    "payments": [
        ["say", "I'll start with how a charge is built today."],
        ["tool", "Grep", "create_charge"],
        ["tool", "Read", "payments/gateway.py"],
        ["say", "The gateway takes minor units, but the code multiplies by 100 everywhere. That is "
         "wrong for yen, which has none, and for dinars, which have three places."],
        ["write", "payments/gateway.py", "pass\n"],
        ["tool", "Bash", "pytest tests/test_gateway.py -q"],
        HOLD,
    ],
    "find": returns("flaky-tests", "find"),
    "fix": [["tool", "Bash", "pytest tests/test_stock.py --count 50"], HOLD],
    "audit": returns("upgrades", "audit"),
    "bump": returns("upgrades", "bump"),
    "smoke": [["tool", "Bash", "playwright test checkout.spec.ts"], HOLD],
    "index": works("search.py", 1, 0.47),
    "facets": works("facets.py", 2, 0.58),
    "import-orders": [["end", handoff(NO_DATES, "blocked"), 0.19]],
}  # fmt: skip


def actor(scratch, script):
    """The settings of an agent that plays this script; see actor.py."""
    path = scratch.root / "script.json"
    path.write_text(json.dumps(script))
    program = Path(__file__).with_name("actor.py")
    return {"kind": "claude", "command": [sys.executable, str(program), str(path)]}


def furnish(scratch):
    agent = actor(scratch, SCRIPT)
    scratch.commit({"cart.py": CART, "check.sh": CHECK})
    scratch.configure(
        check="sh check.sh", max_parallel=8, budget_usd=25, agents={"scripted": agent}
    )


def busy(scratch, dashboard):
    steps = task("index"), task("facets", dependsOn=["index"])
    scratch.plan(*steps, slug="search", goal="Search the catalogue by colour and size")
    scratch.run(slug="search")
    scratch.board(BOARD, slug="upkeep")
    scratch.start("run", "upkeep")
    scratch.baton("kickoff", "currencies: Sell in the customer's own currency")

    def at_work(name):
        return dashboard.tasks("currencies").get(name, {}).get("phase") == "running"

    eventually(lambda: at_work("payments") and at_work("verify-prices"))


def failed(scratch):
    steps = task("import-orders"), task("reports", dependsOn=["import-orders"])
    scratch.plan(*steps, slug="history", goal="Import the old shop's orders")
    scratch.run(slug="history", code=1)
    scratch.plan(task("index"), slug="mobile", goal="Build the mobile app", setup="flutter pub get")
    scratch.run(slug="mobile", code=2)
