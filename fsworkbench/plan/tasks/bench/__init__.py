"""The `bench` task: one model a family of workloads."""
