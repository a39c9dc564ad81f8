"""Grades a class download and writes marks, feedback and reports. `grade.py` is the pipeline."""
