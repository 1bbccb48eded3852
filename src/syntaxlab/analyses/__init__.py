"""The questions that a study can ask, a folder for each, and predictions about their answers."""
