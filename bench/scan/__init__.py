"""The scan's quality and speed, beside StackOne Defender's on the same rows."""
