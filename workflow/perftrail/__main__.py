"""`python -m perftrail`."""

from perftrail.cli import main

raise SystemExit(main())
