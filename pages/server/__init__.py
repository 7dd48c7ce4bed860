"""What stands before the pages: who may enter, and what happens when the server starts."""
