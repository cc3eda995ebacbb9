"""GitHub: which commits are green, and a comparison on its pull request."""
