"""Each module here is a part of the benchmark: it has `run(programs)`, and `--only` takes its name."""
