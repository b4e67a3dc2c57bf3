"""gpuflow-cluster: gpuflow-watch on the machines of a Ray cluster. docs/cluster.md is its manual."""
