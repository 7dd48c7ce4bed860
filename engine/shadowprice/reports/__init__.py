"""Words, colours and figures that the commands and the pages share."""
