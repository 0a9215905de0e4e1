"""`bench`: one module a family of workloads, and `repeats`, which times and checks them all."""
