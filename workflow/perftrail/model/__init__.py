"""Records, statuses, units and identities. Standard library only: every step imports this."""
