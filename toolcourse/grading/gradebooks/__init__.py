"""Reads the gradebook exports of Canvas, Moodle and Blackboard, and fills in marks."""
