"""Creates, serves and reports on a learner's copy of the course."""
