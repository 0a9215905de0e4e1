"""`compress`: writes a data set under one codec, sees what space it takes, and reads it back cold."""
