"""Drawing episodes and summaries in a terminal. Text from models and files is never markup or an escape code."""
