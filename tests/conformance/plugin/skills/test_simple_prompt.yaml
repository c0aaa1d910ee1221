description: A prompt with no arguments.
instructions: This is a simple prompt for testing.
