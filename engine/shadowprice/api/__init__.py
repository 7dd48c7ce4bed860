"""The public verbs, one module each. They read, call the layers below, and save."""
