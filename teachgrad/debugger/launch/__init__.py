"""Running a user's program in a child process, and recording it there."""
