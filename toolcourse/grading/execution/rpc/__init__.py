"""Remote calls between a check and an answer that run in different processes.

Read `channel`, `codec`, `endpoint`, then the two sides: `check_endpoint` and `answer_endpoint`.
"""
