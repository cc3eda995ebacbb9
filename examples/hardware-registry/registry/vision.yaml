name: classifier
description: A forward pass of an image classifier.
owner: vision
inputs: {graph: graphs/classifier.txt}
command: python3 runner.py {graph} {output_dir}/results.json --device {device}
machines: [L4]
schedules: [weekly]
