"""Explanations: profiling a case on two commits in turns, to find out what got slower.

`explainer` runs the rounds. `survey` looks at what the command loads, from which `profilers`
chooses a profiler and `dependencies` compares the builds. `attribution` joins the result to the
diff between the commits.
"""
