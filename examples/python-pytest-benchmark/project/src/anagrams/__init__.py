def groups(words: list[str]) -> list[list[str]]:
    """The words, grouped by the letters that they are made of."""
    found: dict[str, list[str]] = {}
    for word in words:
        found.setdefault("".join(sorted(word)), []).append(word)
    return list(found.values())
