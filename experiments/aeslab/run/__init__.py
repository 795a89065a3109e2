"""A run from profile to folder: planning, the runner, resuming, progress and Dask."""
