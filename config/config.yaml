# yaml-language-server: $schema=config.schema.json
#
# The demo. For your own project, run `perftrail init REPO` in an empty folder.
name: wordstats
repo: perftrail:demo  # a small repository, generated in work/demo
select: every=4d      # every fourth commit. The guilty one is not among them
investigate: {budget: 2m}
min_effect: 200%      # a busy laptop can run at half speed for seconds on end

build:
  command: python3 -m py_compile wordstats.py bench.py
  paths: ["*.py"]

benchmarks:
  - name: words
    command: python3 bench.py count {size} {output_dir}/results.json
    matrix: {size: [1000, 4000]}

  - name: rank
    command: python3 bench.py rank 100 {output_dir}/results.json
    repeat: 2
