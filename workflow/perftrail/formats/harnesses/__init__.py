"""One module a format. Each has `HINT`, `recognises` and `read` (see registry.Format)."""
