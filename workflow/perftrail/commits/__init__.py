"""The measured repository: its private mirror, its commit graph, and the choice of commits."""
