# Sourced by every scripted agent in the tests. $NOTES is a folder that the test can read.
T=$BATON_TASK N=$BATON_TURN
cat > "$NOTES/prompt.$T.$N"
echo "$T.$N" >> "$NOTES/turns"

# handoff STATUS [MORE]: a worker's or planner's final message.
handoff() { printf '## Status\n%s\n\n## Verification\nunit-test-verified\n\n%b\n' "$1" "$2"; }
ok() { handoff success "$1"; }
# work: leave a file named after the task, and say that all is well.
work() { echo "$T" > "$T.txt"; ok; }
verdict() { printf '## Verification\n%s\n\n## Findings\n%s\n' "$1" "$2"; }

# returns TAG GOAL_STATUS [NEXT_ROLE] [MORE]: a line's final message.
returns() {
  printf 'tag: %s\nline: %s\nnode: %s\ngoal_status: %s\nnext_role: %s\n%b\n' \
    "$1" "$BATON_LINE" "$BATON_NODE" "$2" "${3:-none}" "$4"
}

# set_plan KEY JSON, add_tasks JSON, remove_task NAME: a planner's edits.
edit_plan() {
  "$PYTHON" -S -c 'import json, os, sys
path, args = os.environ["BATON_PLAN"], sys.argv[2:]
plan = json.load(open(path))
exec(sys.argv[1])
json.dump(plan, open(path, "w"))' "$@"
}
set_plan() { edit_plan 'plan[args[0]] = json.loads(args[1])' "$1" "$2"; }
add_tasks() {
  edit_plan 'plan["tasks"] += [{"type": "worker", "scopedGoal": "Do " + t["name"], **t} for t in json.loads(args[0])]' "$1"
}
remove_task() { edit_plan 'plan["tasks"] = [t for t in plan["tasks"] if t["name"] != args[0]]' "$1"; }

# signal NAME, await NAME: meet the test, or another agent, without racing it.
signal() { : > "$NOTES/signal.$1"; }
await() { while [ ! -e "$NOTES/signal.$1" ]; do sleep 0.02; done; }
