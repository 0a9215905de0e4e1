"""The detached process that carries out a run. It alone touches disks."""
