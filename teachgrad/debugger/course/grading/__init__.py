"""`teachgrad grade`: marks for students' notebooks, by the course's own copy of each exercise.

submission.py takes the answers out of a notebook, running.py runs them in a kernel of their own,
marking.py judges them in there, and sheet.py writes the marks.
"""
