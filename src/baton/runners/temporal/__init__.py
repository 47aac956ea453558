"""Running jobs on other hosts. A git remote carries the commits, and Temporal carries all else.

    engine                                  host
    push the job's commits
    `offer`, on the agent's queue     ->    a host with a free slot answers with its address
    ask the rules, note the address
    `run`, on the host's own queue    ->    fetch, run the job as a local one, push
    fetch, note the result on disk    <-    the result

Beside these, one `follow` at a time is open to each busy host. It brings transcripts and letters,
and carries a stop, or the permission that a turn needs in order to start.

A job belongs to one host for good, and that host starts it once however often it is asked. So
Temporal may retry any step, and nothing rests on what the server remembers.
docs/many-machines.md says why Baton keeps the parts that it does.
"""
