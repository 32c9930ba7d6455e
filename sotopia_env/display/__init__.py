"""Drawing episodes and summaries in a terminal or as HTML. Text from models and files is never markup or an escape."""
