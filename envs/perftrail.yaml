# What perftrail's jobs need under `--sdm conda`. Builds and benchmarks run inside it too.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - boto3 >=1.36
  - git
  - ijson >=3.3
  - jinja2 >=3.1
  - matplotlib-base >=3.9
  - msgspec >=0.19
  - numpy >=1.26
  - nvidia-ml-py >=12.535.108
  - plotly >=6
  - psutil >=6
  - py-spy >=0.4.1
  - pyarrow >=17
  - pydantic >=2.11,<3
  - pyelftools >=0.31
  - pyyaml >=6
  - requests >=2.32
  - scipy >=1.13
  - tabulate >=0.10
  - tenacity >=9
  - urllib3 >=2
