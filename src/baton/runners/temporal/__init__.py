"""Running jobs on other hosts, with Temporal to find them and a git remote to carry the work.

    engine                                  host
    push the job to the remote
    `offer`, on the agent's queue     ->    a host with a free slot answers with its address
    ask the rules, note the address
    `run`, on the host's own queue    ->    fetch the job, run it as a local one, push the result
        read its heartbeats           <-    the transcript, and the agents' letters
    fetch the result, note it on disk

A job belongs to one host for good, and that host starts it once however often it is asked. So
Temporal may retry any step, and nothing rests on what the server remembers.
"""
