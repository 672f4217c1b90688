"""A lit test format that runs each test of another suite on the device, and classifies its result."""
