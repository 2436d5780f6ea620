# Submit from the root of the checkout. Every node then runs this checkout's package and bundled
# model. The libraries that it needs come from the cluster's image: see Dockerfile.
working_dir: .
excludes: [/.git, /.venv*, /tests, /docs, /runs, /data, /store, /demo, /dist]
env_vars:
  PYTHONPATH: .
