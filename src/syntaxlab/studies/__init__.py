"""Study files and their runner."""
