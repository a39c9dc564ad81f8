"""A package, so that the `lab` fixture and its event loop end with these tests."""
