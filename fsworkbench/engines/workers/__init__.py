"""The built-in engine's own processes. They import little, so that hundreds of workers stay small."""
