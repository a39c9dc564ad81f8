"""The application that runs, checks and grades the course."""
