"""What to do: units, the models of layouts and steps, sweeps and presets."""
