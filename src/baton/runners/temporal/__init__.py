"""Running jobs on other hosts, with Temporal to find them and a git remote to carry the work.

    engine                                   host
    push the job to the remote
    `claim`, on the agent's queue      ->    a host with a free slot answers with its address
    note that address on disk
    `run`, on the host's own queue     ->    fetch the job, run it as a local one, push the result
    fetch the result, note it on disk

A job belongs to one host for good, and that host starts it once however often it is asked. So any
step can be repeated, and nothing rests on what the server remembers.
"""
