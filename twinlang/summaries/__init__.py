"""Published moments in place of raw data: reading them, writing them, and suiting a model to what they lack."""
