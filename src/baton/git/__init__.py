"""Git: repositories, refs, merges and private checkouts. It knows nothing else of Baton."""
