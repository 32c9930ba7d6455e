description: A dated GPT-4o, through litellm. It needs OPENAI_API_KEY.
agent: openai/gpt-4o-2024-08-06
