"""The run engine: recipes, stages, identity, checkpoints, tracking and loading."""
